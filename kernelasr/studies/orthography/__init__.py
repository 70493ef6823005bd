"""Does a complex writing system make speech harder to recognize?"""
