package runner

import "sync"

// A queue has no bound, so that putting never blocks. It has one reader.
type queue[T any] struct {
	// ready has a value whenever there may be items.
	ready chan struct{}
	mu    sync.Mutex
	items []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: make(chan struct{}, 1)} }

func (q *queue[T]) put(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

func (q *queue[T]) takeAll() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = nil
	return items
}
