package pod

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/prometheus/procfs"
)

func TestAViewHasOnlyTheMountsThatItNeeds(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"home/ada/run", "home-old", "opt/model"} {
		if err := os.MkdirAll(at(name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	got := fewestMounts([]Mount{
		{at("opt"), true}, {at("home/ada/run"), false}, {at("home"), false}, {at("home-old"), false},
		{at("missing"), false}, {at("opt/model"), false}, {at("home"), false},
	})
	want := []Mount{{at("home"), false}, {at("home-old"), false}, {at("opt"), true}, {at("opt/model"), false}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for path, want := range map[string]Mount{at("opt/lib.so"): want[2], at("opt/model/out"): want[3], "/dev/shm/x": {}} {
		if mount, _ := (View{Mounts: got}).mountOf(path); mount != want {
			t.Errorf("%s is in %v, want %v", path, mount, want)
		}
	}
}

func TestAViewTakesInMountsBeneathButNotOtherPeoples(t *testing.T) {
	got := mountsBeneath([]*procfs.MountInfo{
		{MountID: 1, MountPoint: "/", FSType: "ext4"},
		{MountID: 2, ParentID: 1, MountPoint: "/home/data", FSType: "nfs4"},
		{MountID: 3, ParentID: 1, MountPoint: "/home/staff", FSType: "autofs"},
		{MountID: 4, ParentID: 3, MountPoint: "/home/staff/someone", FSType: "nfs4"},
		{MountID: 5, ParentID: 1, MountPoint: "/home/ada/.cache/doc", FSType: "fuse.portal"},
		{MountID: 6, ParentID: 1, MountPoint: "/homeless", FSType: "ext4"},
	}, "/home", false)
	if want := []Mount{{Path: "/home/data"}, {Path: "/home/staff"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
