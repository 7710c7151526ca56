package geotiff_test

import (
	"errors"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/functions/wildfire/geotiff"
	"github.com/pipit-fn/pipit/internal/firetest"
	"github.com/pipit-fn/pipit/internal/testkit"
)

// samples returns files that GDAL wrote of one ramp, 1000*band + 40*y + x, in UTM zone 54 south.
func samples(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("testdata/*.tif")
	files := map[string][]byte{}
	for _, path := range paths {
		var err error
		if files[path], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	return files
}

func TestGDALsFiles(t *testing.T) {
	for name, data := range samples(t) {
		im, err := geotiff.Open(data)
		if err != nil {
			t.Fatal(name, err)
		}
		if p := im.Place; p == nil || p.EPSG != 32754 || p.Transform != [6]float64{608565, 30, 0, 8585155, 0, -30} {
			t.Errorf("%s is at %+v, %v", name, p, im.Unplaced)
		}
		bands, count := []int{2, 0}, 0
		err = im.Rows(bands, func(y int, rows [][]float32) error {
			for i, row := range rows {
				for x, got := range row {
					want := float32(1000*bands[i] + 40*y + x)
					absent := strings.Contains(name, "masked") && (x < 2 || want == 45)
					if count++; absent != math.IsNaN(float64(got)) || !absent && got != want {
						t.Fatalf("%s: band %d at (%d, %d) is %v", name, bands[i], x, y, got)
					}
				}
			}
			return nil
		})
		if err != nil || count != 2*21*19 {
			t.Errorf("%s: %d samples, %v", name, count, err)
		}
		if _, err := geotiff.Open(data[:len(data)-20]); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s, truncated: %v", name, err)
		}
	}
}

func TestAlphaOfTheNoDataValueIsOpaque(t *testing.T) {
	pixels := [][2]uint16{{7, 65535}, {7, 0}, {65535, 65535}} // grey and alpha
	im, err := geotiff.Open(firetest.TIFF{
		Size: image.Pt(len(pixels), 1), Bands: 2, Sample: func(x, _, band int) uint16 { return pixels[x][band] },
		Tags: map[uint16]firetest.Tag{338: firetest.Shorts(2), 42113: firetest.Text("65535")},
	}.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	var got string
	err = im.Rows([]int{0}, func(_ int, rows [][]float32) error {
		got = fmt.Sprint(rows)
		return nil
	})
	if want := "[[7 NaN NaN]]"; err != nil || got != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func plain(id uint16, tag firetest.Tag) []byte {
	file := firetest.Landsat(image.Pt(4, 4), 3, func(int, int) firetest.Counts { return firetest.Ground })
	file.Tags[id] = tag
	return file.Bytes()
}

func TestRefusalsNameTheCause(t *testing.T) {
	for cause, data := range map[string][]byte{
		"ZSTD":            plain(259, firetest.Shorts(50000)),
		"over the limit":  plain(256, firetest.Longs(1<<31)),
		"different types": plain(258, firetest.Shorts(16, 8, 16)),
		"but needs 4":     plain(278, firetest.Shorts(1)),
		"no-data value":   plain(42113, firetest.Text("none")),
	} {
		_, err := geotiff.Open(data)
		testkit.WantError(t, err, cause)
	}
}

func TestADoubtfulPlaceIsNone(t *testing.T) {
	for cause, data := range map[string][]byte{
		"EPSG:5070":      plain(34735, firetest.Shorts(1, 1, 0, 1, 3072, 0, 1, 5070)),
		"not in metres":  plain(34735, firetest.Shorts(1, 1, 0, 2, 3072, 0, 1, 32610, 3076, 0, 1, 9002)),
		"is outside":     plain(34735, firetest.Shorts(1, 1, 0, 2, 1024, 0, 1, 2, 2048, 0, 1, 4326)),
		"control points": plain(33550, firetest.Doubles()),
		"is negative":    plain(33550, firetest.Doubles(30, -30, 0)),
	} {
		im, err := geotiff.Open(data)
		if err != nil || im.Place != nil {
			t.Fatalf("%s: %+v, %v", cause, im, err)
		}
		testkit.WantError(t, im.Unplaced, cause)
	}
}

func FuzzOpen(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Add(plain(42112, firetest.Text(`<M><Item sample="0" role="scale">2</Item></M>`)))
	f.Add(plain(338, firetest.Shorts(0, 2)))
	f.Add(plain(34264, firetest.Doubles(make([]float64, 16)...)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if o := geotiff.Orientation(data); o < 1 || o > 8 {
			t.Errorf("orientation %d", o)
		}
		im, err := geotiff.Open(data)
		if err != nil {
			return
		}
		if im.Place != nil {
			if at := im.Place.At(0, 0); !(math.Abs(at[0]) < 400 && math.Abs(at[1]) <= 90) { // NaN fails too
				t.Errorf("it is at %v", at)
			}
		}
		_ = im.Rows([]int{len(im.Bands) - 1, 0}, func(y int, rows [][]float32) error {
			if len(rows) != 2 || len(rows[0]) != im.Size.X {
				t.Fatalf("row %d does not fit %v", y, im.Size)
			} else if y*im.Size.X > 1<<18 {
				return errors.New("enough")
			}
			return nil
		})
	})
}
