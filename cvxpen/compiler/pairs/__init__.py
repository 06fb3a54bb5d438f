"""Problems with an unknown for every pair of columns, lowered to the working-set solver."""
