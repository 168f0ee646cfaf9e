package table

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A cell is a row with a score, or with a failed output.
type cell struct {
	episode, dimension, rater, repeat, line int32
	arm                                     int32 // an index into the sheet's arms
	score                                   float64
}

func (c cell) failed() bool { return math.IsNaN(c.score) }

// cellBlocks holds cells in blocks of whole episodes, so that a large table is never copied as it grows.
type cellBlocks [][]cell

const episodesInBlock = 1024

// add takes episodes that are numbered as they are first seen.
func (b *cellBlocks) add(c cell) {
	block := int(c.episode / episodesInBlock)
	if block == len(*b) {
		*b = append(*b, nil)
	}
	(*b)[block] = append((*b)[block], c)
}

// sort orders the cells by episode, dimension, rater, arm and repeat.
func (b cellBlocks) sort() {
	for _, block := range b {
		slices.SortFunc(block, func(x, y cell) int {
			if x.episode != y.episode {
				return int(x.episode - y.episode)
			}
			return int(cmp.Or(x.dimension-y.dimension, x.rater-y.rater, x.arm-y.arm, x.repeat-y.repeat, x.line-y.line))
		})
	}
}

func (b cellBlocks) all() iter.Seq[cell] {
	return func(yield func(cell) bool) {
		for _, block := range b {
			for _, c := range block {
				if !yield(c) {
					return
				}
			}
		}
	}
}

func (b cellBlocks) byEpisode() iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		for _, block := range b {
			for cells := range runs(block, func(c cell) int32 { return c.episode }) {
				if !yield(cells) {
					return
				}
			}
		}
	}
}

// drain is [cellBlocks.byEpisode], but lets go of each block as it comes to it, so that the tally can have its room.
func (b cellBlocks) drain() iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		for cells := range b.byEpisode() {
			b[cells[0].episode/episodesInBlock] = nil
			if !yield(cells) {
				return
			}
		}
	}
}

// runs yields the stretches of cells that share a key.
func runs(cells []cell, key func(cell) int32) iter.Seq[[]cell] {
	return func(yield func([]cell) bool) {
		for start, end := 0, 1; end <= len(cells); end++ {
			if end == len(cells) || key(cells[end]) != key(cells[start]) {
				if !yield(cells[start:end]) {
					return
				}
				start = end
			}
		}
	}
}
