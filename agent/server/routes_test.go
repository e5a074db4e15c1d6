package server

import (
	"bufio"
	"fmt"
	"net/http"
	"testing"
)

func TestAWrongMethodIsToldFromAWrongPath(t *testing.T) {
	l := serve(t, Config{})
	for request, want := range map[string]string{
		"PATCH /v1/jobs": "405 POST, GET", "GET /v1/jobs/7/cancel": "405 POST", "GET /v1/jobs/7/cancle": "404 ", "GET /v2/jobs": "404 ",
	} {
		conn := dial(t, l)
		fmt.Fprintf(conn, "%s HTTP/1.0\r\n\r\n", request)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if got := fmt.Sprint(response.StatusCode, " ", response.Header.Get("Allow")); got != want || response.Header.Get("Content-Type") != "application/json" {
			t.Errorf("%s: got %q and %v; want %q", request, got, response.Header, want)
		}
	}
}
