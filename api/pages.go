package api

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The sizes of a page, in items.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// A Page is a stretch of a list. It may be short, or even empty, though more follows.
type Page[Item any] struct {
	Items []Item `json:"items"`
	// Next is the cursor of the following page, or empty at the end.
	Next string `json:"next"`
}

// pages yields the items of a list, and asks for each page as it is reached. An error ends it.
func pages[Item any](ctx context.Context, c *Client, limit time.Duration, path string) iter.Seq2[Item, error] {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	return func(yield func(Item, error) bool) {
		for cursor := ""; ; {
			page, err := call[Page[Item]](ctx, c, limit, http.MethodGet, fmt.Sprintf("%s%slimit=%d&cursor=%s", path, separator, MaxPageSize, url.QueryEscape(cursor)), nil)
			if err != nil {
				yield(*new(Item), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = page.Next; cursor == "" {
				return
			}
		}
	}
}

// gather returns the whole of a list.
func gather[Item any](ctx context.Context, c *Client, limit time.Duration, path string) ([]Item, error) {
	all := []Item{}
	for item, err := range pages[Item](ctx, c, limit, path) {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
