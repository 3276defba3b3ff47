// Package accounts is the one sign-in of all applications: registration,
// passwords, sessions, profiles and roles.
package accounts

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the schema
	"errors"
	"image"
	_ "image/gif" // the formats of avatars
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"net/mail"
	"regexp"
	"strings"

	"golang.org/x/time/rate"

	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/apps/internal/tables"
	"github.com/widerow/widerow/apps/internal/web"
	"github.com/widerow/widerow/schema"
)

// Schema describes the tables.
//
//go:embed schema.yaml
var Schema []byte

// The roles. Whoever registers is a student.
const (
	Student = "student"
	Teacher = "teacher"
	Admin   = "admin"
)

const (
	maxAvatarBytes = 1 << 20
	maxAvatarSide  = 4096
)

var (
	loginSyntax = regexp.MustCompile(`^[a-z][a-z0-9_]{2,19}$`)
	phoneSyntax = regexp.MustCompile(`^(\+?[0-9 ()-]{5,24})?$`)
)

// Account is a row of user_info, without the avatar.
type Account struct {
	web.User
	PasswordHash []byte
	Email, Phone string
}

// avatar is another view of the same row, so that only those who want the image fetch it.
type avatar struct {
	Login   string
	Picture int
	Image   []byte
}

// Service keeps the accounts.
type Service struct {
	accounts *schema.Table[Account]
	avatars  *schema.Table[avatar]
	sessions *schema.Table[session]
	numbers  tables.Sequence
	guesses  guesses
	signUps  *rate.Limiter
}

// Open opens the tables.
func Open(ctx context.Context, space tables.Space) (s *Service, err error) {
	s = &Service{signUps: rate.NewLimiter(2, 200)}
	s.numbers, err = tables.OpenSequence(ctx, space, "accounts", 20250999)
	return s, errors.Join(err,
		tables.Open(ctx, space, "user_info", &s.accounts),
		tables.Open(ctx, space, "user_info", &s.avatars),
		tables.Open(ctx, space, "sessions", &s.sessions))
}

// Register creates a student's account.
func (s *Service) Register(ctx context.Context, login, name, password string) error {
	err := cmp.Or(
		rule.Require(loginSyntax.MatchString(login), "A username has 3 to 20 letters, digits or underscores, and starts with a letter."),
		rule.Text("The name", name, 1, 50))
	if err != nil {
		return err
	}
	if !s.signUps.Allow() {
		return rule.Broken("Too many people are registering. Try again in a minute.")
	}
	account := Account{User: web.User{Login: login, Name: name, Roles: map[string]bool{Student: true}}}
	if account.PasswordHash, err = hashPassword(password); err != nil {
		return err
	}
	if account.Number, err = s.numbers.Next(ctx); err != nil {
		return err
	}
	if err = s.accounts.Insert(ctx, account); errors.Is(err, schema.ErrExists) {
		return rule.Brokenf("The username %s is taken. Choose another.", login)
	}
	return err
}

// registered reports whether an account is just what these would register. The
// name comes first, so that others who want the username use up none of its guesses.
func (s *Service) registered(ctx context.Context, login, name, password string) bool {
	if account, err := s.Get(ctx, login); err != nil || account.Name != name {
		return false
	}
	_, err := s.verify(ctx, login, password)
	return err == nil
}

// Get returns an account, or [schema.ErrNotFound].
func (s *Service) Get(ctx context.Context, login string) (Account, error) {
	if !loginSyntax.MatchString(login) {
		return Account{}, schema.ErrNotFound
	}
	return s.accounts.Get(ctx, login)
}

// Users returns the users that have these logins, in one request.
func (s *Service) Users(ctx context.Context, logins ...string) (map[string]web.User, error) {
	found, err := s.accounts.Find(ctx, schema.Where("login in (?)", logins))
	users := map[string]web.User{}
	for _, account := range found.Rows {
		users[account.Login] = account.User
	}
	return users, err
}

// List returns a page of all accounts, or the one with that login.
func (s *Service) List(ctx context.Context, login, after string) (schema.Page[Account], error) {
	q := schema.Query{Limit: 20, After: after}
	if login != "" {
		q = schema.Where("login = ?", login)
	}
	return s.accounts.Find(ctx, q)
}

// SetProfile changes a user's name and addresses.
func (s *Service) SetProfile(ctx context.Context, login, name, email, phone string) error {
	address, _ := mail.ParseAddress(email)
	err := cmp.Or(
		rule.Text("The name", name, 1, 50),
		rule.Text("The e-mail address", email, 0, 100),
		rule.Require(email == "" || address != nil && address.Address == email, "Write the e-mail address like name@example.com."),
		rule.Require(phoneSyntax.MatchString(phone), "Write the phone number in 5 to 24 digits, spaces and dashes."))
	if err != nil {
		return err
	}
	return s.accounts.Set(ctx, schema.Record{"name": name, "email": email, "phone": phone}, login)
}

// SetAvatar stores a picture. It takes no format that could hold a script.
func (s *Service) SetAvatar(ctx context.Context, login string, picture []byte) error {
	size, _, err := image.DecodeConfig(bytes.NewReader(picture))
	if err != nil || len(picture) > maxAvatarBytes || max(size.Width, size.Height) > maxAvatarSide ||
		!strings.HasPrefix(http.DetectContentType(picture), "image/") { // the type that it will be served with
		return rule.Broken("Choose a PNG, JPEG or GIF picture of up to 1 MiB and 4096 pixels a side.")
	}
	_, err = s.avatars.Update(ctx, func(a *avatar) error {
		a.Picture, a.Image = a.Picture+1, picture
		return nil
	}, login)
	return err
}

// Avatar returns a user's picture, or [schema.ErrNotFound].
func (s *Service) Avatar(ctx context.Context, login string) ([]byte, error) {
	a, err := s.avatars.Get(ctx, login)
	if err == nil && a.Image == nil {
		err = schema.ErrNotFound
	}
	return a.Image, err
}

// SetRoles replaces a user's roles, on behalf of an admin.
func (s *Service) SetRoles(ctx context.Context, admin *web.User, login string, roles []string) error {
	set := map[string]bool{}
	for _, role := range roles {
		if set[role] = true; role != Student && role != Teacher && role != Admin {
			return rule.Broken("The roles are student, teacher and admin.")
		}
	}
	if login == admin.Login && !set[Admin] {
		return rule.Broken("You cannot give up your own admin role. Ask another admin.")
	}
	return s.accounts.Set(ctx, schema.Record{"roles": set}, login)
}
