"""Workflows: steps that each ask an agent, and take their inputs from the steps before."""
