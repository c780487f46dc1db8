"""Turns that work for another turn: skills, sub-agents and teammates."""
