package server

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"hash"
	"net/http"
	"strings"
	"time"

	"lull/api"
	"lull/catalog"
	"lull/model"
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

// digestOf leaves out what differs when the same command is typed again later, or in another shell.
func digestOf(s api.Submission) hash.Hash {
	s.Key, s.Begin = "", time.Time{}
	s.Launch = model.Launch{Script: s.Launch.Script, Args: s.Launch.Args, StartDir: s.Launch.StartDir, Input: s.Launch.Input, PVM: s.Launch.PVM}
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(s) // It has just been decoded.
	return digest
}

// receiptFor answers the submission that has the given digest with the receipt that its key has.
func receiptFor(digest []byte, kept catalog.Receipt) (api.Receipt, error) {
	if !bytes.Equal(digest, kept.Digest) {
		return api.Receipt{}, refuse(http.StatusUnprocessableEntity, "cannot submit the job: its key was used for job %d, which is a different one; give a new --key", kept.Job)
	}
	return api.Receipt{ID: kept.Job, Warnings: append([]string{}, kept.Warnings...)}, nil
}
