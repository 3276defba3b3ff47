package accounts

import (
	"context"

	"github.com/widerow/widerow/apps/internal/web"
	"github.com/widerow/widerow/schema"
)

// Dependant is an application whose own tables depend on accounts.
type Dependant interface {
	// FollowNames brings its copies of these users' names up to date.
	FollowNames(ctx context.Context, users ...web.User) error
	// Stranded reports whether a user holds something without the role for it.
	Stranded(ctx context.Context, user web.User) (bool, error)
	// HoldingsPath is the page where an admin frees or hands over what a user holds.
	HoldingsPath(login string) string
}

// Notify tells d of each change from now on. First it tells d all names, in case one
// was changed without its hearing, as just before a crash. Call it before serving.
func (s *Service) Notify(ctx context.Context, d Dependant) error {
	s.dependant = d
	for q := (schema.Query{Fields: []string{"name", "number"}, Limit: 1000}); ; {
		page, err := s.accounts.Find(ctx, q)
		if err != nil {
			return err
		}
		users := make([]web.User, len(page.Rows))
		for i, account := range page.Rows {
			users[i] = account.User
		}
		if err := d.FollowNames(ctx, users...); err != nil || page.Next == "" {
			return err
		}
		q.After = page.Next
	}
}
