package shop

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/apps/internal/rule"
)

// maxReviews bounds a product's row, which each order reads.
const maxReviews = 500

// Review is a user's one opinion of a product.
type Review struct {
	User    string    `json:"user"`
	Name    string    `json:"name"`
	Stars   int       `json:"stars"`
	Text    string    `json:"text"`
	Written time.Time `json:"written"`
}

// Drawn returns the stars as symbols.
func (r Review) Drawn() string {
	n := min(max(r.Stars, 0), 5)
	return strings.Repeat("★", n) + strings.Repeat("☆", 5-n)
}

// Review stores a review, in place of the user's earlier one.
func (s *Service) Review(ctx context.Context, product int, review Review) error {
	if err := cmp.Or(rule.Between("The rating", review.Stars, 1, 5), rule.Text("The review", review.Text, 1, 500)); err != nil {
		return err
	}
	_, err := s.rows.Update(ctx, func(row *productRow) error { return row.put(review) }, product)
	return err
}

// put keeps the counters in step with the reviews. They share a row, so both change or neither.
func (row *productRow) put(review Review) (err error) {
	var earlier Review
	if stored, ok := row.Reviews[review.User]; ok {
		if err := json.Unmarshal(stored, &earlier); err != nil {
			return err
		}
	} else if len(row.Reviews) >= maxReviews {
		return rule.Brokenf("This product has %d reviews, and takes no more.", maxReviews)
	}
	row.Reviews[review.User], err = json.Marshal(review)
	row.Stars, row.Ratings = row.Stars-earlier.Stars+review.Stars, len(row.Reviews)
	return err
}

// Reviewed returns a product and its reviews, newest first, in one read.
func (s *Service) Reviewed(ctx context.Context, id int) (Product, []Review, error) {
	row, err := s.rows.Get(ctx, id)
	if err != nil {
		return Product{}, nil, err
	}
	reviews, err := decodeAll[Review](row.Reviews)
	slices.SortFunc(reviews, func(a, b Review) int { return b.Written.Compare(a.Written) })
	return row.Product, reviews, err
}

func decodeAll[T any](columns map[string][]byte) (values []T, _ error) {
	for _, stored := range columns {
		var value T
		if err := json.Unmarshal(stored, &value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
