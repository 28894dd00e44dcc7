#!/bin/sh
# ViZDoom starts a link to this file in place of its engine. What to run lies beside the link.
# A script written for each engine could not run from a noexec folder, or while a fork holds it open.
. "${0%/*}/command"
