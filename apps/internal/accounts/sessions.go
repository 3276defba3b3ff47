package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/time/rate"

	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/apps/internal/web"
	"github.com/widerow/widerow/schema"
)

const (
	sessionLife      = 7 * 24 * time.Hour // as in the schema
	maxPasswordBytes = 72                 // all that bcrypt reads

	errWrongPassword = rule.Broken("The username or the password is wrong.")
)

// HashCost is bcrypt's cost for new passwords. Only tests should lower it.
var HashCost = bcrypt.DefaultCost

type session struct {
	Digest, Login string
	// PasswordDigest ties the session to the password, so that changing that ends it.
	PasswordDigest string
}

func digest(secret []byte) string { return fmt.Sprintf("%x", sha256.Sum256(secret)) }

func hashPassword(password string) ([]byte, error) {
	if utf8.RuneCountInString(password) < 8 || len(password) > maxPasswordBytes {
		return nil, rule.Broken("A password has at least 8 characters, and at most 72 bytes: 72 letters, or 24 Chinese characters.")
	}
	return bcrypt.GenerateFromPassword([]byte(password), HashCost)
}

// SignIn checks a password, and returns the token of a new session.
func (s *Service) SignIn(ctx context.Context, login, password string) (string, error) {
	account, err := s.verify(ctx, login, password)
	if err != nil {
		return "", err
	}
	token := rand.Text()
	return token, s.sessions.Put(ctx, session{digest([]byte(token)), login, digest(account.PasswordHash)})
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, token string) error {
	return s.sessions.Delete(ctx, digest([]byte(token)))
}

// Identify returns a session's user, or nil if it has ended.
func (s *Service) Identify(ctx context.Context, token string) (*web.User, error) {
	if token == "" {
		return nil, nil
	}
	var account Account
	found, err := s.sessions.Get(ctx, digest([]byte(token)))
	if err == nil {
		account, err = s.Get(ctx, found.Login)
	}
	switch {
	case err != nil && !errors.Is(err, schema.ErrNotFound):
		return nil, err
	case err != nil || found.PasswordDigest != digest(account.PasswordHash):
		return nil, nil
	}
	return &account.User, nil
}

// SetPassword changes a password, which ends all of the user's sessions.
func (s *Service) SetPassword(ctx context.Context, login, old, next string) error {
	if _, err := s.verify(ctx, login, old); errors.Is(err, errWrongPassword) {
		return rule.Broken("The current password is wrong.")
	} else if err != nil {
		return err
	}
	hash, err := hashPassword(next)
	if err != nil {
		return err
	}
	return s.accounts.Set(ctx, schema.Record{"password_hash": hash}, login)
}

func (s *Service) verify(ctx context.Context, login, password string) (Account, error) {
	account, err := s.Get(ctx, login)
	if errors.Is(err, schema.ErrNotFound) {
		return account, errWrongPassword // at once: usernames are no secret, since chat and reviews show them
	} else if err != nil {
		return account, err
	}
	return account, s.guesses.try(login, func() bool {
		return len(password) <= maxPasswordBytes && bcrypt.CompareHashAndPassword(account.PasswordHash, []byte(password)) == nil
	})
}

// guesses allows an account ten wrong passwords, and then one every 30 seconds.
// Accounts share a fixed number of slots, which bounds its memory.
type guesses [4096]struct {
	sync.Mutex
	wrong *rate.Limiter
}

func (g *guesses) try(login string, right func() bool) error {
	slot := &g[crc32.ChecksumIEEE([]byte(login))%uint32(len(g))]
	slot.Lock()
	defer slot.Unlock()
	if slot.wrong == nil {
		slot.wrong = rate.NewLimiter(rate.Every(30*time.Second), 10)
	}
	if slot.wrong.Tokens() < 1 {
		return rule.Broken("There have been too many wrong passwords. Try again in a minute.")
	}
	if right() {
		return nil
	}
	slot.wrong.Allow()
	return errWrongPassword
}
