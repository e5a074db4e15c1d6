package checkup

import (
	"fmt"
	"slices"

	"lull/model"
)

func (r round) checkDirectories() []model.Check {
	const name = "shared directories"
	var faults []model.Check
	var paths []string
	for _, own := range r.files.Directories {
		if !own.isWithin {
			paths = append(paths, own.Path)
		}
		hung := r.namesOf(func(v visit) bool { return v.copyOf(own).Hung && r.standsOut(v, own) })
		apart := r.namesOf(func(v visit) bool { return r.isApart(v, own) && r.standsOut(v, own) })
		switch {
		case own.Hung:
			faults = append(faults, failure(name, fmt.Sprintf("%s does not answer on %s", own.Path, r.self.Name), hungRemedy(own.Path, r.self.Name)))
		case own.Fault != "":
			faults = append(faults, warning(name, fmt.Sprintf("cannot look at %s: %s", own.Path, own.Fault),
				fmt.Sprintf(`mount it, as with "sudo mount %s", or take it out of shared_dirs in /etc/lull/lull.yaml`, own.Path)))
			continue
		case len(apart) > 0:
			faults = append(faults, warning(name,
				fmt.Sprintf("%s is not the same directory on %s as on %s, so jobs in it cannot pass between them", own.Path, list(apart), r.self.Name),
				fmt.Sprintf(`compare "findmnt -T %s" on each, and mount one export on all, as with "sudo mount SERVER:%[1]s %[1]s"`, own.Path)))
		}
		if len(hung) > 0 {
			faults = append(faults, warning(name, fmt.Sprintf("%s does not answer on %s", own.Path, list(hung)), hungRemedy(own.Path, hung[0])))
		}
	}
	compared := len(r.namesOf(func(v visit) bool { return v.takesJobs() && v.files != nil }))
	return orPassed(faults, compared*len(paths), name, "%s: the same on %s", list(paths), model.Count(compared, "member"))
}

func hungRemedy(path, host string) string {
	return fmt.Sprintf(`start its file server, which "findmnt -t nfs,nfs4" on %s names, or run "sudo umount -l %s" there and mount it again`, host, path)
}

// copyOf is the zero directory if the member did not say.
func (v visit) copyOf(own directory) directory {
	if v.files == nil {
		return directory{}
	}
	if i := slices.IndexFunc(v.files.Directories, func(d directory) bool { return d.Path == own.Path }); i >= 0 {
		return v.files.Directories[i]
	}
	return directory{}
}

func (v visit) shares(own directory) bool {
	seen := v.copyOf(own)
	return seen.Path != "" && seen.Fault == "" && own.Fault == "" && own.SameAs(seen.Directory) && (own.later == nil || seen.SameAs(*own.later))
}

// standsOut is false for a home whose fault is that of the directory that it is part of.
func (r round) standsOut(v visit, own directory) bool {
	return !own.isWithin || slices.ContainsFunc(r.files.Directories, func(above directory) bool {
		return above.Owner.Name == "" && own.isPartOf(above) && v.shares(above)
	})
}

func (r round) isApart(v visit, own directory) bool {
	if seen := v.copyOf(own); !v.takesJobs() || seen.Path == "" || seen.Hung || seen.Unknown || v.shares(own) {
		return false
	}
	if own.Owner.Name != "" {
		return v.files.UIDs[own.Owner.Name] != 0 // or it is an account of this machine alone
	}
	// Where each home is mounted by itself, what is above them is only a place for that.
	return !slices.ContainsFunc(r.files.Directories, func(home directory) bool {
		mountedAlone := !home.isPartOf(own) || !v.copyOf(home).isPartOf(v.copyOf(own))
		return home.Owner.Name != "" && model.Beneath(home.Path, own.Path) && mountedAlone && v.shares(home)
	})
}
