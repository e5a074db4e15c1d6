package session

import (
	"sync/atomic"
	"unicode/utf8"
)

// A List is one of DRMAA's string vectors.
type List struct {
	items []string
	read  atomic.Int64
}

// NewList keeps the slice.
func NewList(items []string) *List { return &List{items: items} }

// Len counts the items, read or not.
func (l *List) Len() int { return len(l.items) }

// Next gives each item once.
func (l *List) Next() (string, error) {
	if i := l.read.Add(1) - 1; i < int64(len(l.items)) {
		return l.items[i], nil
	}
	return "", NoMoreElements.Errorf("the list has no more items")
}

// Cut shortens text to so many bytes. It splits no character, since Python would fail to decode that.
func Cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for end := size; end >= 0 && end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:size]
}
