package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"lull/model"
)

// A receipt is kept for a week, or until its user has so many newer ones.
const (
	receiptLife     = 7 * 24 * time.Hour
	receiptsPerUser = 10_000
)

// A Key is a user's own name for a submission.
type Key struct {
	UID  uint32
	Text string
}

func (k Key) path() string {
	return fmt.Sprintf("%s%d/%x", receiptsPrefix, k.UID, sha256.Sum256([]byte(k.Text)))
}

// A Receipt is what came of the first submission that had some key.
type Receipt struct {
	Job model.JobID `json:"job"`
	// Digest tells that submission from any other, and Circumstances from the same one typed at another time or in another shell.
	Digest        []byte    `json:"digest"`
	Circumstances []byte    `json:"circumstances"`
	Warnings      []string  `json:"warnings,omitempty"`
	At            time.Time `json:"at"`
}

// Receipt returns the key's receipt, whose Job is 0 if it has none.
func (c *Catalog) Receipt(ctx context.Context, key Key) (Receipt, error) {
	if key.Text == "" {
		return Receipt{}, nil
	}
	receipt, _, err := read[Receipt](ctx, c, key.path())
	return receipt, err
}

// pruneReceipts keeps each user's newest receipts, if they are not older than the given time.
func (c *Catalog) pruneReceipts(ctx context.Context, oldest time.Time, keep int) error {
	pairs, err := c.list(ctx, receiptsPrefix)
	if err != nil {
		return err
	}
	type dated struct {
		key string
		Receipt
	}
	var receipts []dated
	for _, pair := range pairs {
		if receipt, err := recordOf[Receipt](pair); err == nil {
			receipts = append(receipts, dated{pair.Key, receipt})
		}
	}
	slices.SortFunc(receipts, func(a, b dated) int { return cmp.Compare(b.Job, a.Job) })
	var ops []*api.KVTxnOp
	counts := map[string]int{}
	for _, receipt := range receipts {
		user := path.Dir(receipt.key)
		if counts[user]++; counts[user] > keep || receipt.At.Before(oldest) {
			ops = append(ops, remove(receipt.key))
		}
	}
	return c.transactInBatches(ctx, ops)
}
