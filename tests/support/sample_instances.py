"""Small files for the modeling plugin's readers, whose optima can be worked out by hand."""

# The depot is node 3. The best routes, 1 2 and 4 5, have the lengths 20 and 40.
VRPLIB = """NAME : sample
COMMENT : EOF of a DEMAND_SECTION
TYPE : CVRP
DIMENSION : 5
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 3 4
2 6 8
3 0 0
4 -6 8
5 -12 16
DEMAND_SECTION
1 4
2 6
3 0
5 5
4 5
DEPOT_SECTION
3
-1
EOF
"""
# Only the order 3 1 2 is cheap: each leg costs 1, and the other way round 9.
VRPLIB_MATRIX = """DIMENSION: 3
CAPACITY: 2
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: FULL_MATRIX
EDGE_WEIGHT_SECTION
0 1 9 9 0
1 1 9 0
DEMAND_SECTION
1 1
2 1
3 0
DEPOT_SECTION
3
"""
# The windows force the order 2 1 3: 2.8 + 1.4 + 2.8 + 4.2.
SOLOMON = """sample

VEHICLE
NUMBER     CAPACITY
  1         200

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME

    0      0      0      0      0    100      0
    1      1      1     10     10     15      5
    2      2      2     10      0      5      5
    3      3      3     10     20     40      5
"""
# One vehicle holds one load at a time, and the window of task 1 puts it first: 5 + 5 + 10 + 10 + 10.
LI_LIM = """2 10 1
0 0 0 0 0 100 0 0 0
1 3 4 6 0 5 1 0 2
2 6 8 -6 0 100 1 1 0
3 12 16 6 0 100 1 0 4
4 6 8 -6 0 100 1 3 0
"""
# Johnson's rule puts the second job first, for a makespan of 8.
JOB_SHOP = """# two jobs
2 2
0 4 1 2
0 1 1 5
"""
# The least cost is 2 * (5 * 1 + 2 * 3 + 1 * 7), with the permutation 3 2 1.
QAPLIB = """3

0 5 1
5 0 2
1 2 0

0 3 7
3 0 1
7 1 0
"""
# A crown graph needs two colours, though a greedy colouring in this order takes four.
DIMACS = "c crown\np edge 8 12\n" + "".join(
    f"e {2 * one + 1} {2 * other + 2}\n" for one in range(4) for other in range(4) if one != other
)
# Machine 1 does the second job and then the first job's second task, for a makespan of 5.
FLEXIBLE_JOB_SHOP = """2 2 1.33
2 2 1 2 2 3 1 1 2
1 1 1 3
"""
# Tasks 2 and 3 cannot overlap, and task 4 follows 2, for a makespan of 5.
PATTERSON = """5 1
3
0 0 2 2 3
2 2 1 4
3 2 1 5
3 1 1 5
0 0 0
"""
# The budget of N 1 allows one of the fast modes. That of task 3 saves more, for a makespan of 5.
PSPLIB = """****************
PRECEDENCE RELATIONS:
jobnr.    #modes  #successors   successors
   1        1          2           2   3
   2        2          1           4
   3        2          1           4
   4        1          0
****************
REQUESTS/DURATIONS:
jobnr. mode duration  R 1  N 1
----------------
  1      1     0       0    0
  2      1     2       2    4
         2     3       2    1
  3      1     6       2    1
         2     2       2    4
  4      1     0       0    0
****************
RESOURCEAVAILABILITIES:
  R 1  N 1
    3    5
****************
"""
