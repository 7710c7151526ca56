package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/jpeg"
	"net/http"
	"slices"
	"sync"

	"github.com/pipit-fn/pipit/functions/wildfire/photo"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
)

const (
	firstImageStep = preprocess.Name
	// The latest images are kept, up to a number and a size in all.
	maxImages, maxImageBytes = 32, 96 << 20
	// pictureSide is the most that a picture's longer side has.
	pictureSide = 1280
)

// pictures has the files that runs began with, which the runs themselves do not keep.
type pictures struct {
	mu    sync.Mutex
	files []imageFile
}

type imageFile struct {
	digest  string
	content []byte
}

// KeepImage copies the input of the wildfire workflow's first step, to show it with its run.
func (c *Console) KeepImage(content []byte) {
	p, file := &c.pictures, imageFile{fmt.Sprintf("sha256:%x", sha256.Sum256(content)), bytes.Clone(content)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files = latest(append(slices.DeleteFunc(p.files, func(f imageFile) bool { return f.digest == file.digest }), file), maxImages)
	size := 0
	for i, f := range slices.Backward(p.files) {
		if size += len(f.content); size > maxImageBytes {
			p.files = slices.Delete(p.files, 0, i+1)
			return
		}
	}
}

func (p *pictures) find(digest string) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.files, func(f imageFile) bool { return f.digest == digest }); i >= 0 {
		return p.files[i].content
	}
	return nil
}

// picture answers with a run's image as the workflow sees it. The browser never gets the file itself.
func (c *Console) picture(r request) (string, []byte, error) {
	run, err := c.Proxy.FindRun(r.Context(), r.param("id"))
	if err != nil {
		return "", nil, err
	}
	report := fireIn(run)
	var file []byte
	if report != nil {
		file = c.pictures.find(report.Digest)
	}
	if file == nil {
		return "", nil, refuse(http.StatusNotFound, "the console does not have this run's image")
	}
	select {
	case c.heavy <- struct{}{}:
		defer func() { <-c.heavy }()
	case <-r.Context().Done():
		return "", nil, refuse(http.StatusTooManyRequests, "the console is busy with another image")
	}
	settings, err := preprocess.ReadSettings(func(name string) string { return r.site.Setting(firstImageStep, name) })
	if err != nil {
		return "", nil, err
	}
	long := max(report.Width, report.Height)
	side := min(long, pictureSide)
	picture, err := settings.Preview(r.Context(), file, photo.Scale(image.Rectangle{Max: report.Size()}, image.Pt(long, long), image.Pt(side, side)).Size())
	if err != nil {
		return "", nil, err
	}
	var encoded bytes.Buffer
	err = jpeg.Encode(&encoded, picture.RGBA(), &jpeg.Options{Quality: 88})
	return "image/jpeg", encoded.Bytes(), err
}
