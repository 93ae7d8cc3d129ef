/* Tells the scans of one alias apart, as in UPDATE jobs ... WHERE id IN (SELECT id FROM jobs ...).
 */
#pragma once

#include "shim/statement/statement.h"

/* Numbers the tables of the query whose alias is repeated. It changes nothing about stock's plan.
 */
void scans_number(const Statement *statement, Query *query);
/* Numbers all of them anew, after a rewrite has made copies. */
void scans_number_copies(const Statement *statement, Query *query);
/* The bit of a table that has been numbered, and otherwise that of its alias. */
MarginRelations scans_own_bit(const Statement *statement, const RangeTblEntry *rte);
/* Numbers count from 1 and take the bits that aliases leave, from the highest. 0 if there is none.
 */
MarginRelations scans_bit_of_number(const Statement *statement, long number);
