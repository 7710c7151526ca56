package geotiff

// Orientation returns the EXIF orientation, 1 to 8, in the TIFF structure that a
// JPEG or PNG file carries. It is 1, upright, if that is absent or damaged.
func Orientation(exif []byte) int {
	if !Is(exif) {
		return 1
	}
	f := newFile(exif)
	// Cameras leave offsets that lead nowhere in other tags, so this reads only the one.
	link, err := f.slice(4, 4)
	if err != nil {
		return 1
	}
	head, err := f.slice(f.number(link), 2)
	if err != nil {
		return 1
	}
	for i := range f.number(head) {
		entry, err := f.slice(f.number(link)+2+12*i, 12)
		if err != nil {
			break
		}
		if value := f.number(entry[8:10]); f.number(entry[:2]) == tagOrientation && 1 <= value && value <= 8 {
			return int(value)
		}
	}
	return 1
}
