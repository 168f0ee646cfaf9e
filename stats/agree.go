package stats

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Rating is one output as scored by a judge and by a reference, with repeats
// already averaged. Scores tie only when they are equal to the last bit.
type Rating struct {
	Episode          string // outputs of one episode are resampled together
	Judge, Reference float64
}

// An Estimate is a figure and its confidence bounds. All are 0 when OK is
// false: the data leave the figure undefined.
type Estimate struct {
	Value, Low, High float64
	OK               bool
}

// Agreement is how closely a judge follows a reference.
type Agreement struct {
	Bias     Estimate // mean of judge less reference
	MAE      Estimate // mean absolute error
	Spearman Estimate // with mid-ranks
	Kendall  Estimate // tau-b
	Kappa    Estimate // quadratic weights on the scores as given, unrounded

	Outputs, Episodes int
}

// Agree measures agreement, with intervals clustered by episode. Every figure
// needs two episodes, and the rank correlations need both raters to vary.
func Agree(ratings []Rating, o Options) Agreement {
	g := newGrid(ratings)
	a := Agreement{Outputs: len(g.outputs), Episodes: g.episodes}
	if g.episodes < 2 {
		return a
	}
	a.Bias = g.clusteredMean(func(diff float64) float64 { return diff }, o)
	a.MAE = g.clusteredMean(math.Abs, o)
	a.MAE.Low = max(a.MAE.Low, 0)
	c := g.bootstrap(o)
	a.Spearman, a.Kendall, a.Kappa = c[0], c[1], c[2]
	return a
}

// clusteredMean is the mean over outputs of f(judge - reference).
func (g *grid) clusteredMean(f func(float64) float64, o Options) Estimate {
	sums, counts := make([]float64, g.episodes), make([]float64, g.episodes)
	for _, out := range g.outputs {
		c := g.cells[out.cell]
		sums[out.episode] += f(g.judges[c.judge] - g.references[c.reference])
		counts[out.episode]++
	}
	in := clustered(sums, counts, g.unit, o)
	return Estimate{Value: in.Mean, Low: in.Low, High: in.High, OK: true}
}

// clustered is the interval for a mean whose terms, in multiples of unit, are summed
// by episode. Each episode enters [Mean] as one value: the mean plus its pull on it.
func clustered(sums, counts []float64, unit float64, o Options) Interval {
	n := floats.Sum(counts)
	mean, pulled := floats.Sum(sums)/n, make([]float64, len(sums))
	for i := range sums {
		pulled[i] = finite((mean + (sums[i]-counts[i]*mean)*float64(len(sums))/n) * unit)
	}
	in, value := Mean(pulled, o), finite(mean*unit)
	return Interval{Mean: value, Low: min(in.Low, value), High: max(in.High, value), N: in.N}
}

// bootstrap resamples whole episodes for the intervals of the correlations.
func (g *grid) bootstrap(o Options) (estimates [3]Estimate) {
	counts := slices.Repeat([]float64{1}, g.episodes)
	observed := g.correlations(counts)
	var draws [3][]float64
	rng := rand.New(rand.NewPCG(o.Seed, 0))
	for range resamples {
		resample(counts, rng)
		for i, r := range g.correlations(counts) {
			if isFinite(r) {
				draws[i] = append(draws[i], fisher(r))
			}
		}
	}
	for i, r := range observed {
		if isFinite(r) && len(draws[i]) > 1 {
			estimates[i] = correlationInterval(clamp(r, -1, 1), stat.StdDev(draws[i], nil), float64(g.episodes), o)
		}
	}
	return estimates
}

// resample says how often each episode is drawn.
func resample(counts []float64, rng *rand.Rand) {
	clear(counts)
	for range counts {
		counts[rng.IntN(len(counts))]++
	}
}

// missed is the share that a kind of episode can have, and still be absent from n.
func missed(n float64, o Options) float64 { return 1 - math.Pow(o.tail(), 1/n) }

// correlationInterval is Student's interval on Fisher's scale, where se is the
// bootstrap's standard error from n episodes.
func correlationInterval(r, se, n float64, o Options) Estimate {
	reach := tAbove(o.tail(), n-1) * se * math.Sqrt(n/(n-1))
	// Resampling cannot see a kind of episode that the sample missed. Without this
	// bound, full agreement or a rater who never varies would claim certainty.
	low := max(min(math.Tanh(fisher(r)-reach), r-missed(n, o)), -1)
	high := min(max(math.Tanh(fisher(r)+reach), r+missed(n, o)), 1)
	if n < MinEpisodes { // so few can fall in order by luck
		low, high = min(low, 0), max(high, 0)
	}
	return Estimate{Value: finite(r), Low: finite(low), High: finite(high), OK: true}
}

func fisher(r float64) float64 { return math.Atanh(clamp(r, -0.9999, 0.9999)) }

// A grid tallies outputs by their pair of scores, so that a resample only
// reweights its cells and sorts nothing.
type grid struct {
	cells              []cell // by judge's score, then by the reference's
	outputs            []output
	judges, references []float64 // the distinct scores, ascending, in multiples of unit
	episodes           int
	unit               float64
}

// A cell indexes grid.judges and grid.references.
type cell struct {
	judge, reference int
	weight           float64
}

type output struct{ episode, cell int }

func newGrid(ratings []Rating) *grid {
	ratings = slices.DeleteFunc(slices.Clone(ratings), func(r Rating) bool {
		return !isFinite(r.Judge) || !isFinite(r.Reference)
	})
	slices.SortFunc(ratings, func(a, b Rating) int {
		return cmp.Or(cmp.Compare(a.Judge, b.Judge), cmp.Compare(a.Reference, b.Reference))
	})
	episodes, episode := distinct(ratings, func(r Rating) string { return r.Episode })
	judges, judge := distinct(ratings, func(r Rating) float64 { return r.Judge })
	references, reference := distinct(ratings, func(r Rating) float64 { return r.Reference })
	g := &grid{judges: judges, references: references, episodes: len(episodes)}
	size := 0.0
	for i, r := range ratings {
		c := cell{judge: judge[i], reference: reference[i]}
		if i == 0 || c != g.cells[len(g.cells)-1] {
			g.cells = append(g.cells, c)
		}
		g.outputs = append(g.outputs, output{episode[i], len(g.cells) - 1})
		size = max(size, math.Abs(r.Judge), math.Abs(r.Reference))
	}
	g.unit = unitOf(size)
	for _, scores := range [][]float64{judges, references} {
		for i := range scores {
			scores[i] /= g.unit
		}
	}
	return g
}

// distinct lists a field's values in order, and each rating's place among them.
func distinct[T cmp.Ordered](ratings []Rating, field func(Rating) T) (values []T, places []int) {
	for _, r := range ratings {
		values = append(values, field(r))
	}
	slices.Sort(values)
	values = slices.Compact(values)
	for _, r := range ratings {
		i, _ := slices.BinarySearch(values, field(r))
		places = append(places, i)
	}
	return values, places
}

// correlations gives Spearman's rho, Kendall's tau-b and kappa with episode i
// counted counts[i] times. What is undefined is NaN.
func (g *grid) correlations(counts []float64) [3]float64 {
	judge, reference := g.weigh(counts)
	return [3]float64{g.spearman(judge, reference), g.kendall(judge, reference), g.kappa(judge, reference)}
}

// weigh counts episode i counts[i] times, and returns the total weight on each distinct score.
func (g *grid) weigh(counts []float64) (judge, reference []float64) {
	for i := range g.cells {
		g.cells[i].weight = 0
	}
	for _, out := range g.outputs {
		g.cells[out.cell].weight += counts[out.episode]
	}
	judge, reference = make([]float64, len(g.judges)), make([]float64, len(g.references))
	for _, c := range g.cells {
		judge[c.judge] += c.weight
		reference[c.reference] += c.weight
	}
	return judge, reference
}

// spearman, kendall and kappa take the total weight on each distinct score.
func (g *grid) spearman(judge, reference []float64) float64 {
	covariance, vj, vr := g.moments(midRanks(judge), midRanks(reference))
	return covariance / math.Sqrt(vj*vr)
}

// midRanks gives each score's mid-rank less the mean rank.
func midRanks(weights []float64) []float64 {
	ranks := make([]float64, len(weights))
	below := -floats.Sum(weights) / 2
	for i, w := range weights {
		ranks[i] = below + w/2
		below += w
	}
	return ranks
}

// moments sums the products and the squares of two codings of the scores.
func (g *grid) moments(judge, reference []float64) (product, judgeSquares, referenceSquares float64) {
	for _, c := range g.cells {
		j, r := judge[c.judge], reference[c.reference]
		product += c.weight * j * r
		judgeSquares += c.weight * j * j
		referenceSquares += c.weight * r * r
	}
	return product, judgeSquares, referenceSquares
}

// kappa is one less the ratio of the squared disagreement seen to that of
// independent raters.
func (g *grid) kappa(judge, reference []float64) float64 {
	n := floats.Sum(judge)
	j, judgeMean := centred(g.judges, judge)
	r, referenceMean := centred(g.references, reference)
	covariance, vj, vr := g.moments(j, r)
	chance := vj + vr + n*(judgeMean-referenceMean)*(judgeMean-referenceMean)
	if chance < n*1e-24 { // nothing but rounding
		return math.NaN()
	}
	return 2 * covariance / chance
}

func centred(scores, weights []float64) ([]float64, float64) {
	mean := stat.Mean(scores, weights)
	scores = slices.Clone(scores)
	floats.AddConst(-mean, scores)
	return scores, mean
}

// kendall counts the discordant pairs in one pass, and infers the concordant
// ones from the ties.
func (g *grid) kendall(judge, reference []float64) float64 {
	// A Fenwick tree of the weight passed so far, by the reference's score
	// from the top down. Cells that tie on the judge's come in rising order.
	tree := make([]float64, len(reference)+1)
	var discordant, tiedOnBoth float64
	for _, c := range g.cells {
		if c.weight == 0 {
			continue
		}
		place := len(reference) - c.reference
		for i := place - 1; i > 0; i &= i - 1 {
			discordant += c.weight * tree[i]
		}
		for i := place; i < len(tree); i += i & -i {
			tree[i] += c.weight
		}
		tiedOnBoth += c.weight * c.weight
	}
	// These counts are of ordered pairs, each output with itself included.
	n := floats.Sum(judge)
	judgeDiffers, referenceDiffers := n*n-floats.Dot(judge, judge), n*n-floats.Dot(reference, reference)
	bothDiffer := judgeDiffers + referenceDiffers - (n*n - tiedOnBoth)
	return (bothDiffer - 4*discordant) / math.Sqrt(judgeDiffers*referenceDiffers)
}
