package server

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/catalog"
)

// keyOf gives the submission's key, whose Text is empty if it has none.
func keyOf(r *http.Request, submission api.Submission) (catalog.Key, error) {
	// The IETF's draft quotes the header's value, and most programs do not.
	header := strings.Trim(r.Header.Get(api.KeyHeader), `"`)
	key := catalog.Key{UID: callerOf(r).uid, Text: cmp.Or(submission.Key, header)}
	if header != "" && header != key.Text {
		return key, refuse(http.StatusBadRequest, "cannot submit the job: the header %s and the field idempotency_key differ; give one of them", api.KeyHeader)
	}
	if err := api.ValidateKey(key.Text); err != nil {
		return key, refuseJob(err)
	}
	return key, nil
}

// A digest tells one request from another. The circumstances are what may differ when the same
// command is typed again later, or in another shell.
type digest struct{ essence, circumstances hash.Hash }

func digestOf(submissions ...api.Submission) digest {
	d := digest{sha256.New(), sha256.New()}
	for _, s := range submissions {
		inherited := map[string]bool{}
		for _, name := range s.Inherited {
			inherited[name] = true
		}
		// These have just been decoded.
		_ = json.NewEncoder(d.circumstances).Encode([]any{s.Begin, s.Launch})
		s.Key, s.Inherited, s.Begin, s.Launch.Umask, s.Launch.StackLimit = "", nil, time.Time{}, 0, 0
		s.Launch.Env = slices.DeleteFunc(slices.Clone(s.Launch.Env), func(variable []byte) bool {
			name, _, _ := bytes.Cut(variable, []byte("="))
			return inherited[string(name)]
		})
		slices.SortFunc(s.Launch.Env, bytes.Compare)
		_ = json.NewEncoder(d.essence).Encode(s)
	}
	return d
}

func (d digest) newReceipt(warnings []string) catalog.Receipt {
	return catalog.Receipt{Digest: d.essence.Sum(nil), Circumstances: d.circumstances.Sum(nil), Warnings: warnings}
}

// answer gives the request the receipt that its key has.
func (d digest) answer(kept catalog.Receipt) (api.Receipt, error) {
	if !bytes.Equal(d.essence.Sum(nil), kept.Digest) {
		return api.Receipt{}, refuse(http.StatusUnprocessableEntity, "cannot submit the job: its key was used for job %d, which is a different one; give a new --key", kept.Job)
	}
	receipt := api.Receipt{ID: kept.Job, Warnings: append([]string{}, kept.Warnings...)}
	if !bytes.Equal(d.circumstances.Sum(nil), kept.Circumstances) {
		receipt.Warnings = append(receipt.Warnings, fmt.Sprintf(
			"no new job was made: the key is that of job %d, which has another environment or --begin than this; if that matters, give a new --key", kept.Job))
	}
	return receipt, nil
}
