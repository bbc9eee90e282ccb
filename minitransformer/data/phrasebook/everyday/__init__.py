"""The default phrasebook: the short sentences that a newcomer types first.

words, verbs    what there is to say
nominals        choosing noun phrases and places
clauses         choosing clauses
grammar         choosing sentences
splits          training, validation and test pairs
"""
