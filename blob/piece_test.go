package blob

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// sendOver sends to a wire that has lately taken so long over each piece.
func sendOver(t *testing.T, wait time.Duration, content files) (streamBytes int) {
	t.Helper()
	source, target := newStore(t), newStore(t)
	hash := commit(t, source, content)
	var stream bytes.Buffer
	w := newPieceWriter(&stream)
	w.wait = wait
	must(t, source.sendRest(w, hash, nil))
	streamBytes = stream.Len()
	must(t, target.Receive(&stream, hash))
	has(t, target, hash, content)
	return streamBytes
}

func TestAnyMixOfZerosTextAndNoiseArrivesWhole(t *testing.T) {
	random, content := rand.New(rand.NewPCG(1, 2)), files{}
	for i := range 30 {
		var text strings.Builder
		for range random.IntN(8) {
			size := random.IntN(1 << random.IntN(20))
			if random.IntN(2) == 0 {
				size -= size % pageSize
			}
			text.WriteString([]string{strings.Repeat("\x00", size), strings.Repeat("x", size), noise(size)}[random.IntN(3)])
		}
		content[fmt.Sprint(i)] = text.String()
	}
	sendOver(t, 0, content)
	sendOver(t, time.Hour, content)
}

func TestZerosAreNeverSentAndOnlyASlowWireGetsPackedPieces(t *testing.T) {
	const size = pieceSize
	text := strings.Repeat("tide", size/4)
	for _, c := range []struct {
		name, content string
		wait          time.Duration
		shrinks       bool
	}{
		{"zeros", strings.Repeat("\x00", size), 0, true},
		{"text on a fast wire", text, 0, false},
		{"text on a slow wire", text, time.Hour, true},
		{"noise on a slow wire", noise(size), time.Hour, false},
	} {
		if sent := sendOver(t, c.wait, files{"pages": c.content}); c.shrinks != (sent < size/100) || sent > size+size/100 {
			t.Errorf("%d bytes of %s took %d", size, c.name, sent)
		}
	}
}
