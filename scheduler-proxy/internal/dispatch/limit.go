package dispatch

// limit follows how many calls in flight a provider takes before it refuses more.
type limit struct {
	ahead    int // 0 if none is known
	at, took float64
}

func (l *limit) refuse(ahead int, began, now float64) { *l = limit{ahead, now, now - began} }

func (l *limit) accept(ahead int) {
	if l.ahead > 0 {
		l.ahead = max(l.ahead, ahead+1)
	}
}

func (l *limit) chance(ahead int, now float64) float64 {
	if l.ahead == 0 || ahead < l.ahead {
		return 0
	}
	return 0.9 * (1 - ended(now-l.at, 30*second))
}
