// Package away keeps the orders of those who want Lull off this machine for a while.
//
// Within a boot an order runs on CLOCK_BOOTTIME, which counts a suspend and ignores the date. Only
// the date can say how long the machine was off, and it is never believed to have gone back.
package away

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"lull/host/facts"
	"lull/model"
)

const (
	format = 1
	// lookEvery is how late a resume or a new date may be noticed, since Go's timers heed neither.
	lookEvery = 5 * time.Second
	// storeEvery is the most that a power cut adds to an order, if the date goes back too.
	storeEvery = 10 * time.Minute
	// dateSlack keeps an order's Until still while the date merely drifts.
	dateSlack = 2 * time.Second
)

// An Order is one person's.
type Order struct {
	UID   uint32    `json:"uid"`
	User  string    `json:"user"`
	Until time.Time `json:"until"`
	// Ends is an uptime.
	Ends time.Duration `json:"ends"`
}

// A Reading is of the machine's clocks.
type Reading struct {
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
	Date   time.Time     `json:"date"`
}

// Now reads this machine's.
func Now() Reading {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, a reboot shows by the uptime
	return Reading{string(boot), facts.Uptime(), time.Now().Round(0)}
}

// A ledger is the orders as they stood at a reading, the longest first.
type ledger struct {
	Format int     `json:"format"`
	At     Reading `json:"at"`
	Orders []Order `json:"orders"`
}

// at gives the orders that are left at a later reading, cut to the given length.
func (l ledger) at(now Reading, most time.Duration) ledger {
	passed := now.Uptime - l.At.Uptime
	if now.Boot != l.At.Boot || passed < 0 {
		passed = max(now.Date.Sub(l.At.Date), 0)
	}
	next := ledger{Format: format, At: now}
	for _, order := range l.Orders {
		left := min(order.Ends-l.At.Uptime-passed, most)
		if until := now.Date.Add(left); until.Sub(order.Until).Abs() > dateSlack {
			order.Until = until.Round(time.Second).UTC()
		}
		if order.Ends = now.Uptime + left; left > 0 {
			next.Orders = append(next.Orders, order)
		}
	}
	slices.SortStableFunc(next.Orders, func(a, b Order) int { return cmp.Compare(b.Ends, a.Ends) })
	return next
}

// A Book holds the orders, in a file that exists only while there are any.
type Book struct {
	path    string
	most    time.Duration
	now     func() Reading
	changed func([]Order)
	ordered chan struct{}

	mu     sync.Mutex
	ledger ledger
	stored Reading
}

// Open takes up the stored orders, none for longer than most. It calls changed with them, the
// longest first, before it returns if there are any, and whenever they may have changed.
func Open(path string, most time.Duration, now func() Reading, changed func([]Order)) *Book {
	b := &Book{path: path, most: most, now: now, changed: changed, ordered: make(chan struct{}, 1)}
	text, err := os.ReadFile(path)
	if err == nil {
		err = model.DecodeStored(path, text, format, &b.ledger, `run "lull away" again`)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		b.ledger = ledger{}
		slog.Warn("cannot recall who keeps Lull away", "error", err)
	}
	b.review(true)
	return b
}

// Keep replaces the user's order.
func (b *Book) Keep(uid uint32, user string, length time.Duration) error {
	return b.amend(func(l *ledger) {
		l.Orders = slices.DeleteFunc(l.Orders, func(o Order) bool { return o.UID == uid })
		l.Orders = append(l.Orders, Order{UID: uid, User: user, Ends: l.At.Uptime + length})
	})
}

// End withdraws the orders of some users.
func (b *Book) End(of func(uid uint32) bool) error {
	return b.amend(func(l *ledger) { l.Orders = slices.DeleteFunc(l.Orders, func(o Order) bool { return of(o.UID) }) })
}

// amend tells first, so that a slow or full disk keeps no part running.
func (b *Book) amend(change func(*ledger)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := b.ledger.at(b.now(), b.most)
	change(&next)
	b.ledger = next.at(next.At, b.most)
	b.changed(b.ledger.Orders)
	select {
	case b.ordered <- struct{}{}:
	default:
	}
	if err := b.store(); err != nil {
		return fmt.Errorf("that holds only until the agent restarts, since it cannot be stored: %w; tell an admin", err)
	}
	return nil
}

// Run ends each order at its time, until ctx ends. With none, it does not wake.
func (b *Book) Run(ctx context.Context) {
	for {
		var due <-chan time.Time
		if left := b.review(false); left > 0 {
			due = time.After(min(left, lookEvery))
		}
		select {
		case <-due:
		case <-b.ordered:
		case <-ctx.Done():
			b.review(true)
			return
		}
	}
}

// review brings the orders up to date, and gives the time that the shortest has left.
func (b *Book) review(mustStore bool) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.ledger.Orders
	if len(before) == 0 {
		return 0
	}
	b.ledger = b.ledger.at(b.now(), b.most)
	orders, uptime := b.ledger.Orders, b.ledger.At.Uptime
	if mustStore || !slices.Equal(orders, before) || uptime-b.stored.Uptime >= storeEvery {
		b.changed(orders)
		if err := b.store(); err != nil {
			slog.Warn("cannot store who keeps Lull away", "error", err)
		}
	}
	if len(orders) == 0 {
		return 0
	}
	return orders[len(orders)-1].Ends - uptime
}

func (b *Book) store() error {
	if b.stored = b.ledger.At; len(b.ledger.Orders) == 0 {
		return os.RemoveAll(b.path)
	}
	text, err := json.Marshal(b.ledger)
	if err != nil {
		return err
	}
	return renameio.WriteFile(b.path, text, 0o600)
}
