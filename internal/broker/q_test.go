package broker

import (
	"net/url"
	"strings"
	"testing"
)

func TestQ(t *testing.T) {
	f := setUp(t, Options{})
	f.call(201, "POST /entities", `{"id":"urn:a","type":"T",
		"t":{"value":71.25,"observedAt":"2026-03-04T08:15:30.050Z","unitCode":"CEL","quality":"ok"},
		"on":true, "name":"a;b|(c)", "line":{"object":"urn:north"}, "tiny":1e-7, "big":9007199254740993,
		"window":{"value":{"seq":4,"stats":{"max":9}}}}`)
	for want, expressions := range map[string][]string{
		"urn:a": {
			`t>70`, `t>=71.25`, `t<=71.25`, `t<1e2`, `t!=-1`, `t!="hot"`, ` t > 70 ; on == true `,
			`name=="a;b|(c)"`, `line==urn:north`, `line=="urn:north"`, `tiny>0`, `big>9007199254740992`,
			`t`, `!none`, `t.quality=="ok"`, `t.unitCode=="CEL"`, `t.observedAt>2026-03-04T09:15:30+01:00`,
			`window[seq]==4`, `window[stats.max]>8`, `t>80|on==true`, `on==true|t>80;t<0`, `((t>80|on==true);t>0)`,
		},
		"": {
			`t>71.25`, `t<71.25`, `t!=71.25`, `t=="71.25"`, `t>"a"`, `on==false`, `none`, `!t`, `none!=1`,
			`t.quality=="bad"`, `t.value>0`, `window.seq==4`, `window[none]`,
			`t>70;on==false`, `(on==true|t>80);t<0`,
		},
	} {
		for _, q := range expressions {
			equal(t, q, ids(t, f.call(200, "GET /entities?q="+url.QueryEscape(q), "").Body.String()), want)
		}
	}
}

func TestRefusedQ(t *testing.T) {
	f := setUp(t, Options{})
	for _, tt := range []struct {
		status   int
		q, cause string
	}{
		{400, `t=1`, `unexpected "=1"`},
		{400, `t>`, "not a number"},
		{400, `t==hot`, `"hot" is not`},
		{400, `t>1;`, "expected an attribute name"},
		{400, `(t>1`, "not closed"},
		{400, `t>1)`, `unexpected ")"`},
		{400, `t[a>1`, "after t["},
		{400, `!t>1`, "not a comparison"},
		{400, strings.Repeat("(", 5000), "longer than 4096"},
		{501, `name~="a.*"`, "pattern matching"},
		{501, `t==1..5`, "ranges"},
		{501, `name=="a","b"`, "lists"},
	} {
		f.refuses(tt.status, "GET /entities?q="+url.QueryEscape(tt.q), "", tt.cause)
	}
}
