package lab

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

func TestAFailedBuildLeavesNothingInTheCache(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(CacheVariable, dir)
	broken := errors.New("the mirror went away")
	_, err := cached(t.Context(), "entry", func(_ context.Context, _, result string) error {
		return errors.Join(os.WriteFile(result, []byte("half"), 0o600), broken)
	})
	if !errors.Is(err, broken) {
		t.Fatalf("got %v, want the builder's error", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the cache holds %v", left)
	}
}

func TestAnEntryThatManyWantIsBuiltOnce(t *testing.T) {
	t.Setenv(CacheVariable, t.TempDir())
	var builds atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			path, err := cached(t.Context(), "entry", func(_ context.Context, _, result string) error {
				builds.Add(1)
				return os.WriteFile(result, []byte("whole"), 0o600)
			})
			if text, _ := os.ReadFile(path); err != nil || string(text) != "whole" {
				t.Errorf("got %q, %v", text, err)
			}
		})
	}
	callers.Wait()
	if n := builds.Load(); n != 1 {
		t.Errorf("it was built %d times", n)
	}
}
