package api

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func sampleToken() Token {
	return Token{TokenHead{CA: [32]byte{1}, Secret: [32]byte{2, 3}}, []TokenServer{{Port: 7713}, {Port: 443, Key: [16]byte{4}}}}
}

func TestATokenSurvivesMailAndWindows(t *testing.T) {
	token := sampleToken()
	text := token.Text()
	for _, saved := range []string{
		text, "\ufeff" + text + "\r\n", "\n  " + text[:70] + "\r\n" + text[70:], `"` + text + `" `,
		"\xff\xfe" + strings.Join(strings.Split(text+"\r\n", ""), "\x00") + "\x00",
	} {
		if got, err := ParseToken(saved); err != nil || !reflect.DeepEqual(got, token) {
			t.Errorf("%q: got %v, %v", saved, got, err)
		}
	}
	for _, slip := range []string{"", text[1:], text[:len(text)-1], text + "A", text[:60] + "_" + text[61:], text + strings.Repeat(" ", MaxTokenBytes)} {
		if _, err := ParseToken(slip); err == nil || strings.Contains(err.Error(), text[20:40]) {
			t.Errorf("%q: got %v", slip, err)
		}
	}
	if shown := fmt.Sprintf("%v %+v", token, &token); shown != "token "+token.ID()+" token "+token.ID() {
		t.Errorf("a token prints as %s", shown)
	}
}

func FuzzParseToken(f *testing.F) {
	f.Add(sampleToken().Text())
	f.Fuzz(func(t *testing.T, text string) {
		if token, err := ParseToken(text); err == nil {
			if again, err := ParseToken(token.Text()); err != nil || !reflect.DeepEqual(again, token) {
				t.Errorf("read again, it is %v, %v", again, err)
			}
		}
	})
}

func TestATokenComesBeforeASocketAndABadOneIsNoReasonToUseThat(t *testing.T) {
	variables := map[string]string{"LULL_SOCKET": t.TempDir() + "/none"}
	client := func() *Client { return FromVariables(func(name string) string { return variables[name] }) }
	if client().Remote() {
		t.Error("the socket is not used")
	}
	if variables[TokenVariable] = sampleToken().Text(); !client().Remote() {
		t.Error("the token is not used")
	}
	variables[TokenVariable] = "lulluser1_cut"
	if _, err := client().Status(t.Context()); err == nil || Temporary(err) || !strings.Contains(err.Error(), "cannot use LULL_TOKEN") {
		t.Errorf("got %v", err)
	}
	if got, want := ServersIn("head, https://gate:8443/ ::1"), []string{"head:7713", "gate:8443", "[::1]:7713"}; !slices.Equal(got, want) {
		t.Errorf("the servers are %q; want %q", got, want)
	}
}
