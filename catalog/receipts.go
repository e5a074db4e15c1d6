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

// CreateJobOnce is CreateJob, with the receipt stored under the key in the same transaction.
// If the key has a receipt already, it stores nothing and returns that one.
func (c *Catalog) CreateJobOnce(ctx context.Context, key Key, receipt Receipt, build func(model.JobID) model.Job, launch model.Launch) (Receipt, error) {
	return c.createOnce(ctx, key, receipt, draft{build, launch})
}

// CreateJobsOnce is CreateJobOnce for jobs that get ids which follow each other. Their output names
// are still patterns. The receipt has the first id.
func (c *Catalog) CreateJobsOnce(ctx context.Context, key Key, receipt Receipt, jobs []model.Job, launches []model.Launch) (Receipt, error) {
	drafts := make([]draft, len(jobs))
	for i, job := range jobs {
		drafts[i] = draft{job.Numbered, launches[i]}
	}
	return c.createOnce(ctx, key, receipt, drafts...)
}

func (c *Catalog) createOnce(ctx context.Context, key Key, receipt Receipt, drafts ...draft) (Receipt, error) {
	err := c.takeNextID(ctx, func(ctx context.Context) error {
		first, err := c.Receipt(ctx, key)
		if err != nil || first.Job != 0 {
			receipt = first
			return err
		}
		_, err = c.createNext(ctx, func(job model.Job) ([]*api.KVTxnOp, error) {
			receipt.Job, receipt.At = job.ID, job.Submitted
			if key.Text == "" {
				return nil, nil
			}
			write, err := put(api.KVSet, key.path(), receipt)
			return []*api.KVTxnOp{unchanged(key.path(), 0), write}, err
		}, drafts...)
		return err
	})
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
