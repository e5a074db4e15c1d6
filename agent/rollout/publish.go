package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"lull/converge/site"
	"lull/model"
	"lull/model/needs"
)

const parallelPreviews = 32

// Push checks an archive of roles for every member, has most servers store it, and only then makes
// it the latest revision. If the roles are at fault, the error has a line for each mistake.
func (r *Rollout) Push(ctx context.Context, archive io.Reader, by, message string) (revision model.Revision, err error) {
	hosts, err := r.Catalog.Hosts(ctx)
	if err != nil {
		return revision, err
	}
	revision = model.Revision{By: by, Message: message, At: time.Now()}
	err = withArchive(archive, func(path string) (err error) {
		if err := check(path, hosts); err != nil {
			return err
		}
		if err := r.deposit(ctx, path); err != nil {
			return err
		}
		revision.Hash, _, err = revisions.Commit(filepath.Dir(path))
		return err
	})
	if err != nil {
		return revision, err
	}
	record, err := r.Catalog.UpdateRollout(ctx, func(record *model.Rollout) error {
		record.Publish(revision)
		return nil
	})
	return record.Latest(), err
}

// check goes by the facts that the hosts last had, even those that are off.
func check(path string, hosts []model.Host) error {
	roles, archive, err := readArchive(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	var all site.Mistakes
	seen := map[site.Mistake]bool{}
	for _, host := range hosts {
		_, err := roles.Plan(needs.ForRoles(host))
		mistakes, _ := errors.AsType[site.Mistakes](err)
		for _, mistake := range mistakes {
			if !seen[mistake] {
				seen[mistake] = true
				mistake.Text = "on " + host.Name + ": " + mistake.Text
				all = append(all, mistake)
			}
		}
	}
	if all != nil {
		return all
	}
	return nil
}

// Preview has every host that is up make a dry run of an archive of roles.
func (r *Rollout) Preview(ctx context.Context, archive io.Reader) ([]model.Preview, error) {
	hosts, err := r.Catalog.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	previews := make([]model.Preview, len(hosts))
	return previews, withArchive(archive, func(path string) error {
		if err := check(path, hosts); err != nil {
			return err
		}
		var asking errgroup.Group
		asking.SetLimit(parallelPreviews)
		for i, host := range hosts {
			asking.Go(func() error {
				previews[i] = r.previewOn(ctx, host, path)
				return nil
			})
		}
		return asking.Wait()
	})
}

func (r *Rollout) previewOn(ctx context.Context, host model.Host, archive string) model.Preview {
	preview := model.Preview{Host: host.Name}
	if host.Away() {
		preview.Unreachable = "it is " + string(host.State)
	} else if err := r.ask(ctx, host.Place(), previewPath, archive, func(body io.Reader) error { return json.NewDecoder(body).Decode(&preview) }); err != nil {
		preview.Unreachable = err.Error()
	}
	if preview.Resources == nil {
		preview.Resources = []model.ResourceResult{}
	}
	return preview
}
