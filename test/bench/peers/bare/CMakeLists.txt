cmake_minimum_required(VERSION 3.16)
project(semaphores C)
