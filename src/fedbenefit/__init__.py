"""Is each member of a federation better off, in accuracy and fairness, than alone?"""
