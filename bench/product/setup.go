package product

import (
	"context"
	"os"
	"path/filepath"

	"weir/bench/process"
)

// Cache returns where the product keeps what its setup installs.
func (p *Product) Cache() string {
	root := os.Getenv("WEIR_CACHE")
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			user = os.TempDir()
		}
		root = filepath.Join(user, "weir")
	}
	return filepath.Join(root, "peers", filepath.Base(p.Dir))
}

// Install runs the product's setup, if it has one.
func (p *Product) Install(ctx context.Context) error {
	if p.Setup == nil {
		return nil
	}
	if err := os.MkdirAll(p.Cache(), 0o750); err != nil {
		return err
	}
	v := Variables{"BENCH_CACHE": p.Cache()}
	_, err := process.Run(ctx, p.Dir, v.Expand(p.Setup...), p.Environment(v))
	return err
}
