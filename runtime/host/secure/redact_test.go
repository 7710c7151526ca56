package secure_test

import (
	"testing"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

func TestRedact(t *testing.T) {
	for _, c := range []struct{ value, answer, want string }{
		{"Bearer s3cret-1", "s3cret-1 has expired", "[hidden] has expired"},
		{"our plant key 7", "Bearer our plant key 7 is wrong", "Bearer [hidden] is wrong"},
		{`salt&"pepper`, `{"error":"salt\u0026\"pepper"}`, `{"error":"[hidden]"}`},
		{"Plant key s3cret-1", "s3cret-1 has expired", "[hidden] has expired"},
		{`salt&"pepper`, `{"error":"salt&\"pepper"} at ?key=salt%26%22pepper`, `{"error":"[hidden]"} at ?key=[hidden]`},
		{"2", "version 2", "version 2"},
	} {
		if got := secure.Redact([]byte(c.answer), c.value); string(got) != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
