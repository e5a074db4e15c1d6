package checkup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"lull/migrate/pod"
	"lull/model"
)

const (
	// maxHomes is small, since looking at a home may mount it.
	maxHomes, maxDirectories = 4, 32
	// lookTime allows for an automounter.
	lookTime = 4 * time.Second
)

// files are a member's directories and accounts. Another answers with its own of the same names.
type files struct {
	Directories []directory `json:"directories"`
	// UIDs is nil if the accounts could not be looked up.
	UIDs map[string]uint32 `json:"uids"`
	// atHomeEverywhere names those whose homes are in shared_dirs.
	atHomeEverywhere []string
}

// A directory is one of shared_dirs, or else the home of its Owner.
type directory struct {
	model.Directory
	Owner model.Owner `json:"owner,omitzero"`
	// Fault is why it could not be looked at. Hung is set if that is a silent file server.
	Fault string `json:"fault,omitempty"`
	Hung  bool   `json:"hung,omitempty"`
	// Device compares only with those of the same machine.
	Device uint64 `json:"device"`
	// Unknown is set where there is nothing to compare: for an automounter's own directory, and for one
	// that is closed to a squashed root or to an owner with no Kerberos ticket.
	Unknown bool `json:"unknown,omitempty"`

	// isWithin is set for a home that is just a part of one of shared_dirs, and so is not marked.
	isWithin bool
	// later is what lookAgain saw.
	later *model.Directory
}

// ownFiles leaves out a home beyond shared_dirs, as a machine's own admin has.
func (c *Checkup) ownFiles(ctx context.Context) files {
	own := files{UIDs: map[string]uint32{}}
	var shared, homes, alone []directory
	for _, path := range c.Machine.SharedDirs {
		shared = append(shared, directory{Directory: model.Directory{Path: path}})
	}
	shared = c.lookAtAll(ctx, shared, true)
	for _, person := range c.people(ctx) {
		own.UIDs[person.Name] = person.UID
		above := slices.IndexFunc(shared, func(d directory) bool { return model.Beneath(person.Home, d.Path) })
		if above < 0 {
			continue
		}
		own.atHomeEverywhere = append(own.atHomeEverywhere, person.Name)
		if len(homes) < maxHomes && !shared[above].Hung {
			homes = append(homes, directory{Directory: model.Directory{Path: person.Home}, Owner: person})
		}
	}
	own.Directories = slices.Clone(shared)
	for _, home := range c.lookAtAll(ctx, homes, false) {
		switch home.isWithin = home.Fault == "" && slices.ContainsFunc(shared, home.isPartOf); {
		case home.isWithin || home.Hung || home.Unknown:
			own.Directories = append(own.Directories, home)
		case home.Fault == "":
			alone = append(alone, home)
		default:
			// Such is the account that the installer made, once a mount covers its home.
			own.atHomeEverywhere = slices.DeleteFunc(own.atHomeEverywhere, func(name string) bool { return name == home.Owner.Name })
		}
	}
	own.Directories = slices.DeleteFunc(append(own.Directories, c.lookAtAll(ctx, alone, true)...), func(d directory) bool { return d.Unknown })
	return own
}

// lookAgain is for when the members have answered. One's copy may bear a later mark than this
// machine's, from its own doctor, but only this very directory shows that mark here too.
func (c *Checkup) lookAgain(ctx context.Context, own []directory) {
	for _, seen := range c.lookAtAll(ctx, slices.DeleteFunc(slices.Clone(own), func(d directory) bool { return d.Fault != "" }), false) {
		if i := slices.IndexFunc(own, func(d directory) bool { return d.Path == seen.Path }); seen.Fault == "" {
			own[i].later = &seen.Directory
		}
	}
}

func (d directory) isPartOf(above directory) bool {
	return model.Beneath(d.Path, above.Path) && d.Device == above.Device
}

func (c *Checkup) serveFiles(w http.ResponseWriter, r *http.Request) {
	var asked files
	if err := decode(r.Body, &asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var own files
	var looking sync.WaitGroup
	looking.Go(func() { own.Directories = c.lookAtAll(r.Context(), asked.Directories, false) })
	if names := slices.Sorted(maps.Keys(asked.UIDs)); len(names) > 0 {
		if accounts, err := lookUp(r.Context(), names[:min(len(names), maxAccounts)]...); err == nil {
			own.UIDs = map[string]uint32{}
			for _, account := range accounts {
				own.UIDs[account.Name] = account.UID
			}
		}
	}
	looking.Wait()
	_ = json.NewEncoder(w).Encode(own) // if the asker has gone, there is no one to tell
}

// lookAtAll gives up on a directory that does not answer. That holds one thread, however often it is tried.
func (c *Checkup) lookAtAll(ctx context.Context, wanted []directory, mark bool) []directory {
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	seen := make([]directory, min(len(wanted), maxDirectories))
	var looking sync.WaitGroup
	for i := range seen {
		path, owner := wanted[i].Path, wanted[i].Owner
		looking.Go(func() {
			turn, _ := c.looks.LoadOrStore(path, make(chan struct{}, 1))
			dir, err := pod.Bounded(ctx, func() (directory, error) {
				select {
				case turn.(chan struct{}) <- struct{}{}:
					defer func() { <-turn.(chan struct{}) }()
					return c.look(path, owner, mark)
				case <-ctx.Done():
					return directory{}, ctx.Err()
				}
			})
			if dir.Path, dir.Owner = path, owner; err != nil {
				errno, isAnswer := errors.AsType[unix.Errno](err)
				dir.Unknown = errno == unix.EACCES || errno == unix.EKEYEXPIRED
				if dir.Fault, dir.Hung = errno.Error(), !isAnswer; dir.Hung {
					dir.Fault = fmt.Sprintf("no answer in %s", lookTime)
				}
			}
			seen[i] = dir
		})
	}
	looking.Wait()
	return seen
}

// look needs no right to the directory itself, which root lacks where it is squashed.
func look(path string, owner model.Owner, mark bool) (dir directory, err error) {
	err = pod.AsOwner(owner, func() error {
		// Demanding a directory has an automounter mount it.
		fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		var system unix.Statfs_t
		if err := unix.Fstatfs(fd, &system); err != nil {
			return err
		}
		dir.Unknown = system.Type == unix.AUTOFS_SUPER_MAGIC
		// Only a mark tells a directory on this disk from its copies on machines of the same image.
		if mark && system.Type != unix.NFS_SUPER_MAGIC && !dir.Unknown {
			// This advances the change time and nothing else. Where it fails, the rest is still compared.
			_ = unix.Fchownat(fd, "", -1, -1, unix.AT_EMPTY_PATH)
		}
		var stat unix.Statx_t
		err = unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, unix.STATX_INO|unix.STATX_CTIME|unix.STATX_BTIME, &stat)
		dir.Inode, dir.Changed, dir.Device = stat.Ino, time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec)), unix.Mkdev(stat.Dev_major, stat.Dev_minor)
		if stat.Mask&unix.STATX_BTIME != 0 {
			dir.Born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
		}
		return err
	})
	return dir, err
}
