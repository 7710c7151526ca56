package console

// Routes lists the method and the path of each that needs the token.
func (c *Console) Routes() (all [][2]string) {
	for p := range c.api() {
		all = append(all, [2]string{p.method, p.path})
	}
	return all
}

var Ticket = ticket

const MaxRequests = maxRequests
