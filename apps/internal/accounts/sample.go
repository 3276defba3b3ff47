package accounts

import (
	"context"
	"errors"

	"github.com/widerow/widerow/apps/internal/web"
	"github.com/widerow/widerow/schema"
)

// SamplePassword is the password of every sample account.
const SamplePassword = "widerow-demo"

var sampleUsers = []struct {
	login, name, role string
	number            int
}{
	{"lina", "李娜", Student, 20250001},
	{"wang", "王建国", Teacher, 1},
	{"admin", "赵敏", Admin, 2},
	{"bob", "Bob Miller", Student, 20250002},
	{"zhangwei", "张伟", Student, 20250003},
	{"chen", "陈静", Teacher, 3},
}

// AddSamples creates the sample accounts that are missing.
func (s *Service) AddSamples(ctx context.Context) error {
	hash, err := hashPassword(SamplePassword)
	if err != nil {
		return err
	}
	for _, u := range sampleUsers {
		user := web.User{Login: u.login, Name: u.name, Number: u.number, Roles: map[string]bool{u.role: true}}
		err := s.accounts.Insert(ctx, Account{User: user, PasswordHash: hash, Email: u.login + "@example.com"})
		if err != nil && !errors.Is(err, schema.ErrExists) {
			return err
		}
	}
	return nil
}

// samples returns the accounts that the sign-in page offers, if they exist.
func (s *Service) samples(ctx context.Context) (offered []web.User, _ error) {
	logins := []string{"lina", "bob", "wang", "admin"}
	users, err := s.Users(ctx, logins...)
	for _, login := range logins {
		if user, ok := users[login]; ok {
			offered = append(offered, user)
		}
	}
	return offered, err
}
