// Package sample draws images for trying the wildfire workflow. None is a real one.
package sample

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/rand/v2"

	"github.com/pipit-fn/pipit/internal/firetest"
)

// Generate returns the file of a sample: satellite or photo, each with fire, or clear, a satellite's scene without.
func Generate(name string, seed uint64) ([]byte, error) {
	switch name {
	case "satellite":
		return satellite(newLand(seed, 3)), nil
	case "clear":
		return satellite(newLand(seed, 0)), nil
	case "photo":
		return photo(newLand(seed, 0))
	}
	return nil, fmt.Errorf("there is no sample %.20q; want satellite, photo or clear", name)
}

// land is smooth noise, with round fires in it. Its coordinates are shares of the image's width.
type land struct {
	lattice [64][64]float64
	fires   []fire
}

type fire struct{ x, y, radius float64 }

func newLand(seed uint64, fires int) *land {
	l, random := new(land), rand.New(rand.NewPCG(seed, 0))
	for y := range l.lattice {
		for x := range l.lattice[y] {
			l.lattice[y][x] = random.Float64()
		}
	}
	for i := range fires {
		l.fires = append(l.fires, fire{0.14 + 0.31*float64(i) + 0.08*random.Float64(), 0.14 + 0.33*random.Float64(), 0.03 + 0.045*random.Float64()})
	}
	return l
}

// noise is from 0 to 1, with features of about 1/scale and finer ones.
func (l *land) noise(x, y, scale float64) (sum float64) {
	for weight := 0.5; weight > 0.02; weight, scale = weight/2, scale*2.03 {
		column, u := math.Modf(x*scale + 17*weight)
		row, v := math.Modf(y*scale + 29*weight)
		at := func(dx, dy int) float64 { return l.lattice[(int(row)+dy)&63][(int(column)+dx)&63] }
		sum += weight * mix(mix(at(0, 0), at(1, 0), ease(u)), mix(at(0, 1), at(1, 1), ease(u)), ease(v))
	}
	return sum
}

func mix(a, b, share float64) float64 { return a + (b-a)*share }

func ease(share float64) float64 {
	share = min(max(share, 0), 1)
	return share * share * (3 - 2*share)
}

// satellite draws Landsat's bands of woods, fields and lakes. Each fire is a scar with a burning rim.
func satellite(l *land) []byte {
	size := image.Pt(480, 300)
	counts := make([]firetest.Counts, 0, size.X*size.Y)
	for i := range cap(counts) {
		x, y := float64(i%size.X)/float64(size.X), float64(i/size.X)/float64(size.X)
		height, grain := l.noise(x, y, 5), l.noise(x+3, y, 45)
		for _, f := range l.fires { // on a hill, and so in no lake
			height += 0.2 * ease(1.5-math.Hypot(x-f.x, y-f.y)/(2*f.radius))
		}
		dry, shade := ease(5*height-2.2), 0.7+0.6*grain
		reflectance := [3]float64{mix(0.10, 0.16, dry) * shade, mix(0.13, 0.22, dry) * shade, mix(0.03, 0.15, dry) * shade}
		if height < 0.31 {
			reflectance = [3]float64{0.06, 0.02, 0.005}
		}
		for _, f := range l.fires {
			switch out := math.Hypot(x-f.x, y-f.y)/f.radius + 1.2*(l.noise(x, y+5, 22)-0.5); {
			case out < 0.8:
				reflectance = [3]float64{0.025 * shade, 0.04 * shade, 0.06 * shade}
			case out < 1:
				reflectance = [3]float64{0.03, 0.5 * grain * grain, 0.6 + 0.5*grain}
			}
		}
		count := func(band int) uint16 { return uint16((reflectance[band] + 0.1) / 2e-5) }
		counts = append(counts, firetest.Counts{count(0), count(1), count(2)})
	}
	file := firetest.Landsat(size, 10, func(x, y int) firetest.Counts { return counts[y*size.X+x] })
	return file.Bytes()
}

// photo draws a wall of flames and smoke behind dark trees.
func photo(l *land) ([]byte, error) {
	picture := image.NewRGBA(image.Rect(0, 0, 640, 400))
	for i := range len(picture.Pix) / 4 {
		px, py := i%picture.Rect.Dx(), i/picture.Rect.Dx()
		x, y := float64(px)/640, float64(py)/640
		smoke := 25 + 90*l.noise(x+y/2, y, 4)
		heat := ease(2.6*y + 1.5*l.noise(x, y/3, 14) - 1.05 - 2.6*(x-0.5)*(x-0.5))
		ink := [3]float64{mix(smoke*1.15, 255, ease(1.9*heat)), mix(smoke*0.8, 225, heat*heat*heat), mix(smoke*0.7, 10, ease(2*heat)) + 110*math.Pow(heat, 12)}
		tree, across := math.Modf(x*26 + 2*l.noise(x, 0, 6))
		if top := 0.33 + 0.2*l.lattice[0][int(tree)&63] + 0.32*math.Abs(across-0.5) + 0.07*l.noise(x, y, 90); y > min(top, 0.57) {
			glow := l.noise(x, y, 40)
			ink = [3]float64{12 + 45*glow*glow, 10 + 14*glow, 8}
		}
		picture.SetRGBA(px, py, color.RGBA{uint8(ink[0]), uint8(ink[1]), uint8(ink[2]), 255})
	}
	var file bytes.Buffer
	err := jpeg.Encode(&file, picture, &jpeg.Options{Quality: 90})
	return file.Bytes(), err
}
