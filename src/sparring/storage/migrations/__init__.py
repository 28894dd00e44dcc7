"""How each older version of a stored file becomes the next. Nothing else knows of older ones.

A migration gets the file's tree, perhaps with None in place of its arrays, and changes it in place.
"""
