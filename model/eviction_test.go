package model_test

import (
	"strings"
	"testing"
	"time"

	"lull/model"
)

func TestEvictionsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"migrate": "migrate", " Park\r": "park", "SUSPEND": "suspend", "restart": "restart",
		"signal:USR1": "signal:USR1", "Signal: sigterm": "signal:TERM", "signal:12": "signal:USR2", "signal:35": "signal:RTMIN+1",
	} {
		if got, err := model.ParseEviction(text); err != nil || got.String() != want {
			t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "give migrate, park", "move": "give migrate, park", "restart:USR1": "give migrate, park", "migrate:": "give migrate, park",
		"signal": "as in signal:USR1", "signal:": "as in signal:USR1", "signal:9": "lull cancel", "signal:stop": "lull park",
		"signal:USR3": `"USR3" is not a signal`, "signal:0": "not a signal", "signal:32": "not a signal", "signal:65": "not a signal", "signal:SIG": "not a signal",
	} {
		if _, err := model.ParseEviction(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func TestBadEvictionsAndWarningsInARequest(t *testing.T) {
	for want, err := range map[string]error{
		"takes no signal and no grace": model.Eviction{Kind: model.EvictRestart, Grace: time.Second}.Validate(),
		"the grace is -1s":             model.Eviction{Kind: model.EvictSignal, Signal: "USR1", Grace: -time.Second}.Validate(),
		`"usr1" is not a signal`:       model.Eviction{Kind: model.EvictSignal, Signal: "usr1"}.Validate(),
		`"" is not a signal`:           model.Warning{Before: time.Minute}.Validate(),
		"give a positive time":         model.Warning{Signal: "USR1", Before: -1}.Validate(),
		"SIGKILL":                      model.Warning{Signal: "KILL"}.Validate(),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParseEviction(f *testing.F) {
	for _, seed := range []string{"park", "signal:sigUSR1", "signal:64"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := model.ParseEviction(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Errorf("the error is %q", err)
			}
			return
		}
		if again, err := model.ParseEviction(e.String()); err != nil || again != e {
			t.Errorf("%q gives %+v, and then %+v, %v", text, e, again, err)
		}
	})
}
