package console

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
)

const ticketLife = 12 * time.Hour

// session is what a browser keeps in place of the token. It opens only the console, on any replica,
// until it expires or the token changes. A cookie would go to every other port of the host too.
type session struct {
	Ticket string `json:"ticket"`
}

func signIn(r request) (session, error) {
	order, err := readOrder[struct{ Token string }](r)
	if err == nil && r.site.Token != "" && !listen.Bears("Bearer "+strings.TrimSpace(order.Token), r.site.Token) {
		err = refuse(http.StatusUnauthorized, "that is not the token")
	}
	return session{ticket(r.site.Token, time.Now().Add(ticketLife).Unix())}, err
}

func ticket(token string, expires int64) string {
	return fmt.Sprint(expires, ".", listen.Derive(token, fmt.Sprint("console ticket 1 ", expires)))
}

func signedIn(authorization, token string, now time.Time) bool {
	until, _, _ := strings.Cut(strings.TrimPrefix(authorization, "Bearer "), ".")
	expires, _ := strconv.ParseInt(until, 10, 64) // what is no number has expired
	return token == "" || listen.Bears(authorization, token) || expires > now.Unix() && listen.Bears(authorization, ticket(token, expires))
}
