package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/exp/exp/results"
)

// USD spells an amount with enough digits that a small one is not zero.
func USD(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return "$" + strconv.FormatFloat(amount, 'f', min(1-int(math.Floor(math.Log10(amount))), 9), 64)
	}
	return fmt.Sprintf("$%.2f", amount)
}

func cost(amount *float64) string {
	if amount == nil {
		return "unknown"
	}
	return USD(*amount)
}

func number(v float64) string { return strings.TrimPrefix(signed(v), "+") }

// signed never rounds to zero what is not zero: which side of zero a bound is on is the verdict.
func signed(v float64) string {
	digits := 2
	if v != 0 && math.Abs(v) < 0.005 {
		digits = min(1-int(math.Floor(math.Log10(math.Abs(v)))), 9)
	}
	if v == 0 {
		return "0.00"
	}
	return fmt.Sprintf("%+.*f", digits, v)
}

func count(n int) string { return results.Thousands(n) }

func duration(millis float64) string {
	d := time.Duration(millis * float64(time.Millisecond))
	if d < time.Second {
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
	return d.Round(100 * time.Millisecond).String()
}

func value(s results.Scale, v float64) string {
	if s == results.PassFail {
		return rate(v)
	}
	return number(v)
}

// rate keeps a decimal where rounding would hide a case.
func rate(share float64) string {
	if share > 0 && share < 0.0005 || share >= 0.9995 && share < 1 {
		return fmt.Sprintf("%.3f%%", 100*share)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}
