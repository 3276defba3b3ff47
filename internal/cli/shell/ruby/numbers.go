package ruby

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
)

var (
	errOverflow   = errors.New("the result does not fit in 64 bits")
	errZeroDivide = errors.New("divided by 0")
)

func intMethod(n int64, call Call) (Value, error) {
	if other, ok := call.Args.At(0).(int64); ok && precedence[call.Name] > 0 {
		return intOperation(call.Name, n, other)
	}
	switch call.Name {
	case "to_s":
		base := 10
		if err := call.Args.Scan(0, &base); err != nil || base < 2 || base > 36 {
			return nil, cmp.Or(err, errors.New("a base is from 2 to 36"))
		}
		return strconv.FormatInt(n, base), nil
	case "to_i", "round", "floor", "ceil":
		return n, call.Args.Scan(0)
	case "abs":
		return intOperation("*", n, int64(cmp.Compare(n, 0)))
	case "even?", "odd?":
		return (n%2 == 0) == (call.Name == "even?"), call.Args.Scan(0)
	case "chr":
		if n < 0 || n > math.MaxUint8 {
			return nil, fmt.Errorf("%d is not a byte", n)
		}
		return string([]byte{byte(n)}), call.Args.Scan(0)
	case "times":
		return span{last: n, step: 1, exclusive: true}, call.Args.Scan(0)
	case "upto", "downto":
		s := span{first: n, step: map[string]int64{"upto": 1, "downto": -1}[call.Name]}
		err := call.Args.Scan(1, &s.last)
		return s, err
	case "step":
		s := span{first: n, step: 1}
		err := call.Args.Scan(1, &s.last, &s.step)
		return s, cmp.Or(err, s.check())
	}
	return floatMethod(n, float64(n), call)
}

// intOperation works in big integers so that an overflow is noticed.
func intOperation(op string, a, b int64) (Value, error) {
	x, y := big.NewInt(a), big.NewInt(b)
	if (op == "**" || op == "<<" || op == ">>") && (b < 0 || b > 64) {
		return nil, fmt.Errorf("the right side of %s is from 0 to 64", op)
	}
	switch op {
	case "..", "...":
		return span{first: a, last: b, step: 1, exclusive: op == "..."}, nil
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "/", "%":
		return floorDivide(op, a, b)
	case "**":
		x.Exp(x, y, nil)
	case "<<":
		x.Lsh(x, uint(b))
	case ">>":
		return a >> b, nil
	case "&":
		return a & b, nil
	case "|":
		return a | b, nil
	case "^":
		return a ^ b, nil
	default:
		return ordered(op, cmp.Compare(a, b)), nil
	}
	if !x.IsInt64() {
		return nil, errOverflow
	}
	return x.Int64(), nil
}

// floorDivide rounds down, as Ruby does, where Go rounds towards zero.
func floorDivide(op string, a, b int64) (Value, error) {
	if b == 0 {
		return nil, errZeroDivide
	}
	quotient, remainder := a/b, a%b
	if remainder != 0 && (remainder < 0) != (b < 0) {
		quotient, remainder = quotient-1, remainder+b
	}
	switch {
	case op == "%":
		return remainder, nil
	case a == math.MinInt64 && b == -1:
		return nil, errOverflow
	}
	return quotient, nil
}

func ordered(op string, order int) bool {
	return op[0] == '<' && order < 0 || op[0] == '>' && order > 0 || len(op) == 2 && order == 0
}

func floatMethod(receiver Value, f float64, call Call) (Value, error) {
	switch call.Name {
	case "+", "-", "*", "/", "%", "**", "<", "<=", ">", ">=":
		other, err := toFloat(call.Args.At(0))
		return floatOperation(call.Name, f, other), err
	case "to_f":
		return f, call.Args.Scan(0)
	case "abs":
		return math.Abs(f), call.Args.Scan(0)
	case "round":
		var digits int
		if err := call.Args.Scan(0, &digits); err != nil || digits > 0 {
			return math.Round(f*math.Pow10(digits)) / math.Pow10(digits), err
		}
		return wholeNumber(math.Round(f*math.Pow10(digits)) * math.Pow10(-digits))
	case "to_i", "floor", "ceil":
		round := map[string]func(float64) float64{"to_i": math.Trunc, "floor": math.Floor, "ceil": math.Ceil}[call.Name]
		n, err := wholeNumber(round(f))
		return n, cmp.Or(call.Args.Scan(0), err)
	}
	return nil, NoMethod(receiver, call.Name)
}

func wholeNumber(f float64) (Value, error) {
	if math.IsNaN(f) || math.Abs(f) >= math.MaxInt64 {
		return nil, errOverflow
	}
	return int64(f), nil
}

func floatOperation(op string, a, b float64) Value {
	switch op {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "%":
		return a - b*math.Floor(a/b)
	case "**":
		return math.Pow(a, b)
	}
	return ordered(op, cmp.Compare(a, b))
}

// random is rand, rand(n) and rand(a..b).
func random(args Args) (Value, error) {
	var limit Value
	if err := args.Scan(0, &limit); err != nil || limit == nil {
		return rand.Float64(), err
	}
	s, _ := limit.(span)
	if n, ok := limit.(int64); ok {
		s = span{last: n, step: 1, exclusive: true}
	}
	count := s.last - s.first
	if !s.exclusive {
		count++
	}
	if s.step != 1 || s.last < s.first || count <= 0 {
		return nil, expected("a positive number or a range of numbers", limit)
	}
	return s.first + rand.Int64N(count), nil
}
