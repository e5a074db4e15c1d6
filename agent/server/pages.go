package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"lull/api"
)

// pageSize is the most items that the caller wants.
func pageSize(r *http.Request) (int, error) {
	text := r.URL.Query().Get("limit")
	if text == "" {
		return api.DefaultPageSize, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > api.MaxPageSize {
		return 0, refuse(http.StatusBadRequest, "cannot list: the limit is %.20q; give a number from 1 to %d", text, api.MaxPageSize)
	}
	return limit, nil
}

// paged answers with a page of a list that is read whole. A cursor is the key of the last item
// sent, so that items which come and go shift no others.
func paged[Item any](r *http.Request, items []Item, key func(Item) string) (api.Page[Item], error) {
	limit, err := pageSize(r)
	cursor := r.URL.Query().Get("cursor")
	page := api.Page[Item]{Items: slices.DeleteFunc(append([]Item{}, items...), func(item Item) bool { return key(item) <= cursor })}
	slices.SortFunc(page.Items, func(a, b Item) int { return strings.Compare(key(a), key(b)) })
	if err == nil && len(page.Items) > limit {
		page.Items, page.Next = page.Items[:limit], key(page.Items[limit-1])
	}
	return page, err
}

// numberedPage reads a request for up to limit items with numbers above after.
func numberedPage(r *http.Request) (after, limit int, err error) {
	if cursor := r.URL.Query().Get("cursor"); cursor != "" {
		if after, err = strconv.Atoi(cursor); err != nil || after < 0 || len(cursor) > cursorDigits {
			return 0, 0, refuse(http.StatusBadRequest, `cannot list: %.20q is no cursor of this list; give the "next" of the page before`, cursor)
		}
	}
	limit, err = pageSize(r)
	return after, limit, err
}

const cursorDigits = 12

// cursorAfter is the cursor of the page that follows an item's number, and for 0 marks the end.
// Cursors sort as the numbers do.
func cursorAfter(number int) string {
	if number == 0 {
		return ""
	}
	return fmt.Sprintf("%0*d", cursorDigits, number)
}
