package listen

import (
	"fmt"
	"net/url"
	"strings"
)

// CheckURL reports why routes cannot be added to a service's URL. It does not show the URL, which may hold a login.
func CheckURL(name, text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.ContainsAny(text, "?#") {
		return fmt.Errorf("%s must look like http://HOST:PORT, with no query or login", name)
	}
	return nil
}
