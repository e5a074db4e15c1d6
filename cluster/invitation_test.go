package cluster

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestTokenSurvivesCopyingButNoSlip(t *testing.T) {
	server := newServer(t)
	invited := server.invitation(time.Now(), false)
	invited.Servers = append(invited.Servers, invitingServer{Key: [idBytes]byte{1}})
	token := invited.token()
	for _, text := range []string{token, "“" + token + "”.", "\ufeff" + token + "\r\n", "\n " + token[:40] + "\r\n" + token[40:]} {
		if got, err := parseToken(text); err != nil || !reflect.DeepEqual(got, invited) || got.addresses()[0] != server.Address {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	slips := []string{token + "A", strings.Repeat(token, 1000)}
	for i := range token {
		other := "A"
		if token[i] == 'A' {
			other = "B"
		}
		slips = append(slips, token[:i], token[:i]+other+token[i+1:])
	}
	for _, text := range slips {
		if _, err := parseToken(text); !isBadInput(err) {
			t.Errorf("%.200q gave %v", text, err)
		}
	}
}

func TestPassIsHonouredOnlyAsIssued(t *testing.T) {
	now, authority := time.Now(), newServer(t).stored.Authority
	issued := authority.pass(now.Add(time.Hour).Unix(), false)
	check(t, authority.honour(issued, now))
	expectError(t, authority.honour(issued, now.Add(2*time.Hour)), "expired")
	expectError(t, newServer(t).stored.Authority.honour(issued, now), "not made by this cluster")
	promoted := issued
	promoted.Server = true
	expectError(t, authority.honour(promoted, now), "not made by this cluster")
	issued.Expires++
	expectError(t, authority.honour(issued, now), "not made by this cluster")
}

func FuzzParseToken(f *testing.F) {
	f.Add(invitation{Servers: []invitingServer{{Address: netip.MustParseAddr("fd00::1").As16()}}}.token())
	f.Add(tokenPrefix)
	f.Fuzz(func(t *testing.T, text string) {
		invited, err := parseToken(text)
		if err != nil {
			if !isBadInput(err) {
				t.Fatal(err)
			}
			return
		}
		if again, err := parseToken(invited.token()); err != nil || !reflect.DeepEqual(again, invited) {
			t.Fatalf("%q read as %+v, then as %+v, %v", text, invited, again, err)
		}
	})
}

func FuzzParseSigningRequest(f *testing.F) {
	key := must(newServer(f).machine.key())
	for _, name := range []string{"desk1", "../desk1", `desk1" {`, ""} {
		f.Add(must(signingRequest(name, key)))
	}
	f.Fuzz(func(t *testing.T, der []byte) {
		// The name goes into a path and into Consul's rules.
		if name, _, err := parseSigningRequest(der); err == nil && (name == "" || strings.ContainsAny(name, "./\" \n")) {
			t.Fatalf("accepted the name %q", name)
		}
	})
}
