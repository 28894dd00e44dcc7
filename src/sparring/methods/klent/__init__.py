"""KLENT: self-play without search, whose policy follows its own action values."""
