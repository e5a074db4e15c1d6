package away

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A machine has clocks that the test turns.
type machine struct {
	*testing.T
	*Book
	clocks Reading
	path   string
	orders []Order
}

func newMachine(t *testing.T) *machine {
	m := &machine{T: t, path: filepath.Join(t.TempDir(), "away.json"), clocks: Reading{"first", time.Hour, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)}}
	m.start(12 * time.Hour)
	return m
}

func (m *machine) start(most time.Duration) {
	m.orders = nil
	m.Book = Open(m.path, most, func() Reading { return m.clocks }, func(orders []Order) { m.orders = orders })
}

func (m *machine) keep(uid uint32, user string, length time.Duration) {
	m.Helper()
	if err := m.Keep(uid, user, length); err != nil {
		m.Fatal(err)
	}
}

// pass turns the uptime and the date apart.
func (m *machine) pass(uptime, date time.Duration) {
	m.clocks.Uptime, m.clocks.Date = m.clocks.Uptime+uptime, m.clocks.Date.Add(date)
	m.review(false)
}

func (m *machine) reboot(date time.Duration) {
	m.clocks = Reading{m.clocks.Boot + "+", time.Minute, m.clocks.Date.Add(date)}
	m.start(12 * time.Hour)
}

func (m *machine) expect(want ...string) {
	m.Helper()
	var got []string
	for _, order := range m.orders {
		got = append(got, order.User+" "+order.Until.Format("15:04"))
	}
	if _, err := os.Stat(m.path); fmt.Sprint(got) != fmt.Sprint(want) || (err == nil) != (len(want) > 0) {
		m.Fatalf("got %q, and for the file %v; want %q", got, err, want)
	}
}

func TestEachPersonHasAnOrderOfTheirOwn(t *testing.T) {
	m := newMachine(t)
	m.keep(1, "ada", 2*time.Hour)
	m.keep(2, "bob", time.Minute)
	m.expect("ada 14:00", "bob 12:01")
	m.keep(2, "bob", 3*time.Hour)
	m.expect("bob 15:00", "ada 14:00")
	if err := m.End(func(uid uint32) bool { return uid == 2 }); err != nil {
		t.Fatal(err)
	}
	m.start(12 * time.Hour)
	m.expect("ada 14:00")
	m.pass(2*time.Hour, 2*time.Hour)
	m.expect()
}

func TestSettingTheDateChangesOnlyWhatIsShown(t *testing.T) {
	m := newMachine(t)
	m.keep(1, "ada", 2*time.Hour)
	m.pass(time.Hour, 6*time.Hour)
	m.expect("ada 19:00")
	m.pass(0, -48*time.Hour)
	m.start(12 * time.Hour)
	m.expect("ada 19:00")
	m.pass(time.Hour, time.Hour)
	m.expect()
}

func TestTheTimeThatAMachineIsOffCounts(t *testing.T) {
	m := newMachine(t)
	m.keep(1, "ada", 2*time.Hour)
	m.reboot(time.Hour)
	m.expect("ada 14:00")
	m.reboot(time.Hour)
	m.expect()
}

func TestAClockThatForgetsTheDateProlongsNothing(t *testing.T) {
	m := newMachine(t)
	m.keep(1, "ada", 2*time.Hour)
	m.pass(time.Hour, time.Hour)
	m.reboot(-240 * time.Hour)
	m.expect("ada 14:00")
	m.pass(time.Hour, time.Hour)
	m.expect()
}

func TestALowerCapCutsAnOrderShort(t *testing.T) {
	m := newMachine(t)
	m.keep(1, "ada", 10*time.Hour)
	m.start(time.Hour)
	m.expect("ada 13:00")
	m.start(0)
	m.expect()
}

func TestAFullDiskOrADamagedFileStopsNoOrder(t *testing.T) {
	m := newMachine(t)
	if err := os.WriteFile(m.path, []byte(`{"orders": [{"user": "bob", "ends": 9000000000000000}, 7]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	m.start(time.Hour)
	m.keep(1, "ada", time.Hour)
	m.expect("ada 13:00")
	m.path = filepath.Join(m.path, "beneath-a-file")
	m.start(time.Hour)
	if err := m.Keep(1, "ada", time.Hour); err == nil || !strings.Contains(err.Error(), "until the agent restarts") || len(m.orders) != 1 {
		t.Errorf("got %v, and the orders %v", err, m.orders)
	}
}

func TestAnOrderEndsByItself(t *testing.T) {
	counts := make(chan int, 8)
	book := Open(filepath.Join(t.TempDir(), "away.json"), time.Hour, Now, func(orders []Order) { counts <- len(orders) })
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	stopped := make(chan struct{})
	go func() { book.Run(ctx); close(stopped) }()
	defer func() { stop(); <-stopped }()
	if err := book.Keep(1, "ada", 10*time.Millisecond); err != nil {
		t.Fatal(err)
	}
	if first, second := <-counts, <-counts; first != 1 || second != 0 || ctx.Err() != nil {
		t.Errorf("got %d orders and then %d, %v", first, second, ctx.Err())
	}
}
