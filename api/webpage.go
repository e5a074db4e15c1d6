package api

import (
	"context"
	"net/http"
	"net/url"
)

// WebPageTime is how long the agent may take to draw its page.
const WebPageTime = ReportTime

// WebPage gives the HTML of the agent's read-only page. The query is that of one of the page's links, or nil.
func (c *Client) WebPage(ctx context.Context, query url.Values) ([]byte, error) {
	passed := url.Values{}
	for _, name := range []string{"show", "job", "state", "user", "cursor", "still"} {
		passed.Set(name, query.Get(name))
	}
	return c.fetch(ctx, WebPageTime, "/page?"+passed.Encode())
}

// SetWebPageHeader tells a browser that the page may run no script, load nothing and be in no frame,
// and that neither it nor its address is to be kept or passed on.
func SetWebPageHeader(header http.Header) {
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
}
