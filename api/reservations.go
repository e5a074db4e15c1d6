package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"lull/model"
)

// Limits of reservations.
const (
	MaxReservations     = 100
	maxReservationHosts = 1000
	maxReservationUsers = 200
)

// reservationName is safe as part of a key in Consul.
var reservationName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// A Booking asks for a reservation. Each field means what it does in model.Reservation.
type Booking struct {
	// An empty Name leaves the choice to the agent.
	Name  string   `json:"name"`
	Count int      `json:"count"`
	Hosts []string `json:"hosts,omitempty"`
	Needs string   `json:"needs,omitempty"`
	// A zero Start is now. With Every, the first spell is the first from then on.
	Start         time.Time      `json:"start,omitzero"`
	LengthSeconds float64        `json:"length_s"`
	Every         model.Calendar `json:"every,omitzero"`
	LetFinish     bool           `json:"let_finish"`
	Users         []string       `json:"users,omitempty"`
}

// A Reservation is a booking that was taken. Its Start is that of the present or next spell.
type Reservation struct {
	Booking
	By     string `json:"by"`
	Active bool   `json:"active"`
	// Wanted is the number of hosts that it is for, and Held lists those that it has now.
	Wanted int      `json:"wanted"`
	Held   []string `json:"held"`
	// Busy lists those of Held that still have a part of a job that is not one of its Users'.
	Busy []string `json:"busy"`
}

// Length is LengthSeconds as a duration.
func (b Booking) Length() time.Duration { return seconds(b.LengthSeconds) }

// Validate reports the first thing that is wrong with the booking on any cluster.
func (b Booking) Validate() error {
	switch {
	case b.Name != "" && !reservationName.MatchString(b.Name):
		return errors.New("--name takes up to 64 letters, digits, dots, dashes and underscores; begin it with a letter or a digit")
	case b.Count < 0:
		return fmt.Errorf("--hosts is %d; give a number from 1 up", b.Count)
	case len(b.Hosts) > maxReservationHosts:
		return fmt.Errorf("it names over %d hosts; choose them with --needs", maxReservationHosts)
	case len(b.Users) > maxReservationUsers:
		return fmt.Errorf("--users names over %d users; give fewer", maxReservationUsers)
	case b.LengthSeconds != 0 && b.LengthSeconds < 1 || b.LengthSeconds > MaxTimeLimit.Seconds():
		return errors.New("--time is out of range; give a second to ten years, or leave it out")
	case b.Every.Text != "" && b.LengthSeconds == 0:
		return errors.New("--every needs to know how long each spell lasts; add a --time, such as 2h")
	}
	return b.Every.Validate()
}

// Reservations lists them by name.
func (c *Client) Reservations(ctx context.Context) ([]Reservation, error) {
	return gather[Reservation](ctx, c, RequestTime, "/reservations")
}

// Reserve returns once the reservation is stored. The planner then picks its hosts and clears them.
func (c *Client) Reserve(ctx context.Context, b Booking) (Reservation, error) {
	return call[Reservation](ctx, c, RequestTime, http.MethodPost, "/reservations", b)
}

// Unreserve ends a reservation, with all its spells, and returns it as it was.
func (c *Client) Unreserve(ctx context.Context, name string) (Reservation, error) {
	return call[Reservation](ctx, c, RequestTime, http.MethodDelete, "/reservations?name="+url.QueryEscape(name), nil)
}
