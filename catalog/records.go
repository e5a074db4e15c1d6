package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// Where things are kept. A watch resends its whole prefix, so each kind has its own.
const (
	rootPrefix          = "lull/"
	hostsPrefix         = rootPrefix + "hosts/"
	drainsPrefix        = rootPrefix + "drains/"
	jobsPrefix          = rootPrefix + "jobs/"
	endedPrefix         = rootPrefix + "ended/"
	launchesPrefix      = rootPrefix + "launches/"
	assignmentsPrefix   = rootPrefix + "assignments/"
	receiptsPrefix      = rootPrefix + "receipts/"
	forgottenKey        = rootPrefix + "forgotten"
	lastJobKey          = rootPrefix + "last-job"
	rolloutKey          = rootPrefix + "rollout"
	turnsKey            = rootPrefix + "turns"
	standingsPrefix     = rootPrefix + "standings/"
	errandsPrefix       = rootPrefix + "errands/"
	errandResultsPrefix = rootPrefix + "errand-results/"
	checkpointedPrefix  = rootPrefix + "checkpointed/"
	strikesPrefix       = rootPrefix + "strikes/"
	restorationKey      = rootPrefix + "restoration"
	reservationsPrefix  = rootPrefix + "reservations/"
	usageKey            = rootPrefix + "usage"
	plannerKey          = rootPrefix + "planner"
)

// maxOperations is the size of a transaction that every Consul accepts.
const maxOperations = 64

// jobKey pads the id, so that Consul lists jobs in order and no key begins with another.
func jobKey(prefix string, id model.JobID) string { return fmt.Sprintf("%s%012d", prefix, id) }

// put makes an operation that stores a record. Its format goes in the key's flags, where it can
// be read whatever has become of the value's layout.
func put(verb api.KVOp, key string, record any) (*api.KVTxnOp, error) {
	value, err := json.Marshal(record)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the record %s: %w", key, err)
	}
	return &api.KVTxnOp{Verb: verb, Key: key, Value: value, Flags: model.Format}, nil
}

func remove(key string) *api.KVTxnOp { return &api.KVTxnOp{Verb: api.KVDelete, Key: key} }

// unchanged fails a transaction unless the key is as it was read. Delete-with-CAS would not do,
// as it succeeds on a missing key.
func unchanged(key string, index uint64) *api.KVTxnOp {
	if index == 0 {
		return &api.KVTxnOp{Verb: api.KVCheckNotExists, Key: key}
	}
	return &api.KVTxnOp{Verb: api.KVCheckIndex, Key: key, Index: index}
}

func decode(pair *api.KVPair, record any) error {
	if pair.Flags > model.Format {
		return fmt.Errorf("cannot read the record %s: it has format %d and this release knows up to %d; upgrade Lull on this host",
			pair.Key, pair.Flags, model.Format)
	}
	if err := json.Unmarshal(pair.Value, record); err != nil {
		return fmt.Errorf("cannot read the record %s: %w; delete that key in Consul", pair.Key, err)
	}
	return nil
}

// get returns nil for a missing key.
func (c *Catalog) get(ctx context.Context, key string) (pair *api.KVPair, err error) {
	err = call(ctx, func(ctx context.Context) error {
		pair, _, err = c.consul.KV().Get(key, reading(ctx))
		return err
	})
	return pair, err
}

func (c *Catalog) list(ctx context.Context, prefix string) (pairs api.KVPairs, err error) {
	err = call(ctx, func(ctx context.Context) error {
		pairs, _, err = c.consul.KV().List(prefix, reading(ctx))
		return err
	})
	return pairs, err
}

// A rollbackError is the ErrConflict of a transaction, with the kind of operation that failed.
type rollbackError struct{ verb api.KVOp }

func (rollbackError) Error() string { return ErrConflict.Error() }
func (rollbackError) Unwrap() error { return ErrConflict }

// transactInBatches takes more operations than one transaction holds, so a failure may leave some applied.
func (c *Catalog) transactInBatches(ctx context.Context, ops []*api.KVTxnOp) error {
	for batch := range slices.Chunk(ops, maxOperations) {
		if _, err := c.transact(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}

// transact applies all of the operations or none, and returns the keys that they read or wrote.
func (c *Catalog) transact(ctx context.Context, ops ...*api.KVTxnOp) (api.KVPairs, error) {
	var response *api.KVTxnResponse
	err := call(ctx, func(ctx context.Context) (err error) {
		_, response, _, err = c.consul.KV().Txn(ops, reading(ctx))
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(response.Errors, func(e *api.TxnError) bool { return isDenial(e.What) }):
		// Consul reports a denial just as it does a lost race, which callers would retry.
		return nil, ErrDenied
	case len(response.Errors) > 0:
		return nil, rollbackError{ops[response.Errors[0].OpIndex].Verb}
	}
	return response.Results, nil
}
